"""Runs an aggbench sweep on many GPUs, a graph at a time on each, and writes one report."""

import argparse
import os
import shutil
import signal
import sys
from contextlib import AbstractContextManager, suppress
from importlib.metadata import version
from pathlib import Path

from distributed import Client

from aggbench_cluster import clusters, sweep
from aggbench_cluster.errors import EXIT_BAD_INPUT, EXIT_INTERRUPTED, SweepError
from aggbench_cluster.tasks import Run

EXAMPLES = """Other options go to `aggbench run`. Repeat a stopped command to finish it.

Examples:
  aggbench-cluster --suite real --data graphs --out real.json
  aggbench-cluster --scheduler tcp://head:8786 --graph my-graphs/ --out sweep.json
  aggbench-cluster --slurm --workers 8 --sbatch=--partition=gpu --suite real --out real.json"""

# Options of `aggbench run` that would mean something else if each graph's run got them.
REFUSED = {
    "--resume": "a repeated command always resumes",
    "--require-speedup": "it would judge each graph alone; use aggbench compare on the report",
    "--benchmark_out": "use --out",
    **dict.fromkeys(
        [
            "--nsight",
            "--list-graphs",
            "--only-graph",
            "--benchmark_list_tests",
            "--benchmark_format",
        ],
        "use aggbench run",
    ),
}


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(
        prog="aggbench-cluster",
        description=__doc__,
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=version("aggbench-cluster"))
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the report")
    parser.add_argument(
        "--program", default="aggbench", metavar="PATH", help="aggbench (default: the one on PATH)"
    )
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu")
    parser.add_argument(
        "--workers",
        type=int,
        metavar="N",
        help="local workers or Slurm jobs (default: one for each local GPU, or else 1)",
    )
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--scheduler", metavar="ADDRESS", help="use a running Dask cluster")
    place.add_argument("--slurm", action="store_true", help="submit each worker as a Slurm job")
    parser.add_argument(
        "--sbatch", action="append", default=[], metavar="OPTION", help="as in --sbatch=--mem=64G"
    )
    options, run_arguments = parser.parse_known_args()

    for argument in run_arguments:
        if (flag := argument.partition("=")[0]) in REFUSED:
            parser.error(f"{flag} does not apply here: {REFUSED[flag]}")
    if options.workers is not None and (options.workers < 1 or options.scheduler):
        parser.error("--workers takes 1 or more, and does not go with --scheduler")
    if options.sbatch and not options.slurm:
        parser.error("--sbatch needs --slurm")
    if options.out.is_dir() or options.out.suffix == ".gz":
        parser.error(f"--out {options.out} is a folder or a .gz file; name a .json file")
    if not (program := shutil.which(options.program)):
        parser.error(f"there is no program {options.program}; give aggbench's path as --program")
    options.program = str(Path(program).absolute())
    options.out = options.out.absolute()
    return options, run_arguments


def connect(options: argparse.Namespace) -> AbstractContextManager[Client]:
    on_cpu = options.device == "cpu"
    if options.scheduler:
        return clusters.scheduler_client(options.scheduler)
    if options.slurm:
        shared_folder = options.out.parent
        return clusters.slurm_client(on_cpu, options.workers or 1, options.sbatch, shared_folder)
    return clusters.local_client(on_cpu, options.workers)


def run_sweep(options: argparse.Namespace, run_arguments: list[str]) -> int:
    # Naming the GPU keeps a worker that has none from falling back on its CPU.
    device = "cpu" if options.device == "cpu" else "0"
    run = Run.as_typed_here(options.program, [*run_arguments, "--device", device])
    if device == "cpu" and options.workers and not options.slurm:
        # If each took every core, their threads would spend most of the time waiting for another.
        share = max(1, len(os.sched_getaffinity(0)) // options.workers)
        run.variables.setdefault("OMP_NUM_THREADS", str(share))
    folder = sweep.parts_folder(options.out)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with connect(options) as client:
            exit_codes = sweep.measure_graphs(client, run, options.out)
        sweep.merge(options.program, list(exit_codes), options.out)
    finally:
        with suppress(OSError):  # It stays if it holds anything.
            folder.rmdir()
    return sweep.exit_code_of(list(exit_codes.values()))


def main() -> int:
    options, run_arguments = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that jobs are cancelled.
    try:
        return run_sweep(options, run_arguments)
    except SweepError as error:
        message, exit_code = str(error), error.exit_code
    except OSError as error:
        message, exit_code = str(error), EXIT_BAD_INPUT
    except KeyboardInterrupt:
        message, exit_code = "interrupted", EXIT_INTERRUPTED
    print(f"aggbench-cluster: {message}", file=sys.stderr)
    if (folder := sweep.parts_folder(options.out)).exists():
        print(
            f"The finished cases are in {folder}. Repeat the command that wrote them to go on, "
            "or delete that folder to start anew.",
            file=sys.stderr,
        )
    return exit_code
