"""Counts the gate's false alarms and misses over pairs of runs, and exits 1 if there is any.

Needs a GPU, the graphs of `real`, and `cmake --build build --target aggbench aggbench_slowed`.
N runs of one binary give N(N-1) ordered pairs. Then the new run of each pair gets one case from
aggbench_slowed, in which it really takes a tenth longer. To save time, only that case's graph is
run again. Reports that are already in --out are not measured again.
"""

import argparse
import itertools
import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

BUILD = Path(__file__).parents[1] / "build"
AGGBENCH = BUILD / "aggbench"
SLOWED = BUILD / "benchmarks/aggbench_slowed"

Json = dict[str, Any]


def measure(program: Path, arguments: list[str], out: Path) -> Json:
    if not out.exists() or not json.loads(out.read_text())["context"]["complete"]:
        start = time.monotonic()
        command = [str(program), "run", *arguments, "--resume", "--out", str(out)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            sys.exit(done.stdout + done.stderr)
        print(f"{out.name}: {time.monotonic() - start:.0f} s", flush=True)
    report: Json = json.loads(out.read_text())
    return report


def plant(report: Json, case: Json, out: Path) -> None:
    cases = [case if own["run_name"] == case["run_name"] else own for own in report["benchmarks"]]
    out.write_text(json.dumps(report | {"benchmarks": cases}))


def compare(old: Path, new: Path) -> tuple[dict[str, str], dict[str, str]]:
    """What the gate says of each case that fails, and of each that passes."""
    command = [str(AGGBENCH), "compare", str(old), str(new), "--format", "junit"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1):
        sys.exit(done.stderr)
    failed, passed = {}, {}
    for case in ElementTree.fromstring(done.stdout).iter("testcase"):
        if case[0].tag == "failure":
            failed[case.attrib["name"]] = case[0].attrib["message"]
        else:
            passed[case.attrib["name"]] = case[0].text or ""
    return failed, passed


def count_false_alarms(pairs: list[tuple[Path, Path]]) -> int:
    alarms = 0
    for old, new in pairs:
        failed, passed = compare(old, new)
        unsure = sum(message.startswith("unsure") for message in passed.values())
        print(f"{old.stem} to {new.stem}: {len(failed)} failed, {unsure} unsure {failed or ''}")
        alarms += bool(failed)
    return alarms


def count_catches(pairs: list[tuple[Path, Path]], name: str) -> int:
    catches = 0
    for old, new in pairs:
        failed, passed = compare(old, new)
        print(f"{old.stem} to {new.stem}: {(failed | passed)[name]}")
        catches += name in failed
    return catches


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to each run.")
    parser.add_argument("--out", type=Path, required=True, help="a folder for the reports")
    parser.add_argument("--runs", type=int, default=4)
    parser.add_argument("--suite", default="real")
    parser.add_argument("--strategy", default="auto", choices=["auto", "cpu"])
    parser.add_argument("--slow-graph", default="ogbn-arxiv")
    parser.add_argument("--slow-width", type=int, default=32)
    return parser.parse_known_args()


def main() -> int:
    options, arguments = parse_arguments()
    arguments += ["--suite", options.suite, "--strategy", options.strategy]
    options.out.mkdir(parents=True, exist_ok=True)
    runs = [options.out / f"run-{number}.json" for number in range(options.runs)]
    planted = {run: run.with_name(f"planted-{run.name}") for run in runs}

    # The short runs come first, so that a fault in them costs no long one.
    slow_cases = {}
    for run in runs:
        one_graph = [*arguments, "--only-graph", options.slow_graph]
        slowed = measure(SLOWED, one_graph, run.with_name(f"slowed-{run.name}"))
        slow_cases[run] = next(
            case
            for case in slowed["benchmarks"]
            if (case["strategy"], case["width"]) == (options.strategy, options.slow_width)
        )
    for run in runs:
        plant(measure(AGGBENCH, arguments, run), slow_cases[run], planted[run])

    pairs = list(itertools.permutations(runs, 2))
    name = slow_cases[runs[0]]["run_name"]
    alarms = count_false_alarms(pairs)
    catches = count_catches([(old, planted[new]) for old, new in pairs], name)
    print(f"False alarms: {alarms} in {len(pairs)} pairs")
    print(f"Caught: {catches} of {len(pairs)}, in {name}")
    return 0 if alarms == 0 and catches == len(pairs) else 1


if __name__ == "__main__":
    sys.exit(main())
