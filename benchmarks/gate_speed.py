"""Times `aggbench compare` on two reports of 50,000 cases, and exits 1 if it takes over 5 s.

The cases are those of a real report, with all their samples, repeated under other graph names.
The last comparison is the costliest: every case got slower, and so needs the rank test.
"""

import argparse
import itertools
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
MOST_SECONDS = 5


def write_report(source: Path, case_count: int, out: Path, slowdown: float = 1) -> None:
    report = json.loads(source.read_text())
    for case in report["benchmarks"]:
        case["samples_us"] = [round(slowdown * sample, 3) for sample in case["samples_us"]]
    graphs, cases = {}, []
    for number, case in zip(range(case_count), itertools.cycle(report["benchmarks"])):
        graph = f"{case['graph']}-{number // len(report['benchmarks'])}"
        graphs[graph] = report["graphs"][case["graph"]]
        name = case["run_name"].replace(f"/{case['graph']}/", f"/{graph}/")
        cases.append(case | {"graph": graph, "name": name, "run_name": name})
    report |= {"graphs": graphs, "benchmarks": cases}
    out.write_text(json.dumps(report, separators=(",", ":")))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--report", type=Path, default=ROOT / "results/h100/real.json")
    parser.add_argument("--cases", type=int, default=50_000)
    options = parser.parse_args()

    slowest_s = 0.0
    with tempfile.TemporaryDirectory() as folder:
        report, slower = Path(folder) / "report.json", Path(folder) / "slower.json"
        write_report(options.report, options.cases, report)
        write_report(options.report, options.cases, slower, slowdown=1.5)
        print(f"{options.cases} cases, {report.stat().st_size / 1e6:.0f} MB a report")
        runs = [(report, []), (report, ["--speedups"]), (report, ["--format=junit"]), (slower, [])]
        for new, flags in runs:
            command = [ROOT / "build/aggbench", "compare", report, new, *flags]
            start = time.monotonic()
            start_cpu_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            done = subprocess.run(command, stdout=subprocess.DEVNULL, check=False)
            if done.returncode != (1 if new == slower else 0):
                return 2
            wall_s = time.monotonic() - start
            cpu_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start_cpu_s
            print(f"{' '.join([new.name, *flags])}: {wall_s:.1f} s, {cpu_s:.1f} s of CPU")
            slowest_s = max(slowest_s, wall_s)
    return 0 if slowest_s < MOST_SECONDS else 1


if __name__ == "__main__":
    sys.exit(main())
