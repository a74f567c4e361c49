"""Repeats the models of an aggbench report in PyTorch Geometric, and writes a report like it.

From a report of `aggbench run` it times each setting of a model's step or inference. From one of
`aggbench train` it also trains with the same recipe and seeds, for the accuracy.
"""

import argparse
import gc
import gzip
import json
import multiprocessing
import re
import shlex
import sys
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from pathlib import Path
from typing import Any

import torch
import torch_geometric

sys.path.insert(0, str(Path(__file__).parents[1]))
from baselines.pyg_inputs import Json, Setting
from baselines.pyg_modes import MODES, NOT_CAPTURED, mean_test_accuracy, measure


class Worker:
    """Measures in another process, and replaces it after a failure that may have spoiled it."""

    def __init__(self) -> None:
        self.process = self._new_process()
        # A capture fails for the model's operations, whatever the graph, so it is tried once.
        self._failed_captures: dict[tuple[str, ...], Json] = {}

    @staticmethod
    def _new_process() -> ProcessPoolExecutor:
        # Each mode starts with a collection, which need not walk PyTorch's modules.
        return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=gc.freeze)

    def measure(self, setting: Setting, mode: str) -> Json:
        key = (mode, *(setting.case[axis] for axis in ("op", "op_settings", "device")))
        if key in self._failed_captures:
            return self._failed_captures[key]
        try:
            outcome = self.process.submit(measure, setting, MODES[mode]).result()
        except BrokenExecutor:
            outcome = {"status": "unsupported", "reason": "PyTorch's process crashed or was killed"}
        is_refused = outcome["status"] == "unsupported"
        capture_failed = outcome.get("reason", "").startswith(NOT_CAPTURED)
        if is_refused or capture_failed:
            self.process.shutdown()
            self.process = self._new_process()
        if is_refused and capture_failed:
            self._failed_captures[key] = outcome
        return outcome


def case_record(case: Json, mode: str, outcome: Json) -> Json:
    """A case of the same setting as `case`."""
    strategy = f"pyg-{mode}"
    axes = ("op", "op_settings", "graph", "width", "weights", "device")
    record = {axis: case[axis] for axis in (*axes, "experiments", "floor_us")}
    name = "{op}/{graph}/{0}/width:{width}/{weights}/fp32/given/warm/{op_settings}"
    record |= dict.fromkeys(("name", "run_name"), name.format(strategy, **record))
    record |= {"strategy": strategy, "variant": strategy, "is_baseline": False, "reason": ""}
    record |= {"precision": "fp32", "order": "given", "cache": "warm", "time_unit": "us"}
    record |= {"run_type": "iteration", "repetitions": 1, "repetition_index": 0, "threads": 1}
    record |= {"iterations": 0, "samples_us": [], "throttled_samples": 0}
    record |= dict.fromkeys(("error", "plan_ms", "plan_bytes", "peak_bytes"))
    record |= dict.fromkeys(("baseline", "speedup", "runs_to_repay_plan"))
    record |= {key: {} for key in ("parameters", "work", "counters", "missing_counters")}
    status = outcome["status"]
    if status != "ok":
        record["name"] += f"_{status}"
        record |= {"run_type": "aggregate", "aggregate_name": status}
    return record | outcome


def print_comparison(ours: list[Json], theirs: list[Json]) -> None:
    timed = [case for case in theirs if case["status"] == "ok"]
    print("{op} {graph} width {width} {op_settings}".format(**ours[0]))
    for case in (*theirs, *ours):
        is_timed = case["status"] == "ok"
        text = f"{case['real_time']:12.1f} us" if is_timed else "{status}: {reason}".format(**case)
        if timed and case in ours and is_timed:
            ratio = min(other["real_time"] for other in timed) / case["real_time"]
            text += f"  {ratio:.1f}x the fastest mode"
        print(f"  {case['variant']:28} {text}", flush=True)


def settings_in(source: Json, pattern: str) -> list[list[Json]]:
    """The cases of each setting of a model."""
    settings: dict[tuple[Any, ...], list[Json]] = {}
    for case in source["benchmarks"]:
        is_model = case["op"].endswith(("-step", "-inference")) and case["status"] != "unsupported"
        if is_model and re.search(pattern, case["run_name"]):
            key = tuple(case[axis] for axis in ("graph", "op", "op_settings", "width", "device"))
            settings.setdefault(key, []).append(case)
    if not settings:
        sys.exit("no case ran a model; make the report with --op gcn-step or aggbench train")
    if any(key[-1] == "gpu" for key in settings) and not torch.cuda.is_available():
        sys.exit("the report's cases ran on a GPU, and PyTorch finds none")
    return list(settings.values())


def repeat(source: Json, settings: list[list[Json]], modes: list[str]) -> Iterator[Json]:
    """Gives the report after each setting, so that a run that is cut short leaves one."""
    context = source["context"] | {
        "command": shlex.join(sys.argv),
        "complete": False,
        "pytorch": {"torch": torch.__version__, "torch_geometric": torch_geometric.__version__},
    }
    report: Json = {"format_version": 1, "context": context, "graphs": {}, "benchmarks": []}
    worker = Worker()
    for cases in settings:
        case, name = cases[0], cases[0]["graph"]
        setting = Setting(case, source["graphs"][name], source.get("training", {}))
        records = [case_record(case, mode, worker.measure(setting, mode)) for mode in modes]
        print_comparison(cases, records)
        report["graphs"][name] = setting.graph
        report["benchmarks"] += records
        if setting.has_test_nodes:
            report["test_accuracy"] = worker.process.submit(mean_test_accuracy, setting).result()
            print(
                f"test accuracy {report['test_accuracy']:.4f}, ours {source['test_accuracy']:.4f}"
            )
        context["complete"] = cases is settings[-1]
        yield report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path, help="of aggbench run or train, on this machine")
    parser.add_argument("--out", type=Path, required=True, help="a new file for the report")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=list(MODES))
    parser.add_argument("--filter", default="", help="only cases whose name has this pattern")
    arguments = parser.parse_args()
    if arguments.out.exists():
        parser.error(f"{arguments.out} exists; name a new file")
    content = arguments.report.read_bytes()
    source = json.loads(gzip.decompress(content) if arguments.report.suffix == ".gz" else content)
    for report in repeat(source, settings_in(source, arguments.filter), arguments.modes):
        aside = Path(f"{arguments.out}.partial")
        aside.write_text(json.dumps(report, indent=1) + "\n")
        aside.replace(arguments.out)


if __name__ == "__main__":
    main()
