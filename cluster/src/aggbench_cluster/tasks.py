"""What a worker does: it runs the aggbench program."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from aggbench_cluster.errors import EXIT_BAD_INPUT, EXIT_FAILED, SweepError

# Dask sets the first two for its own sake, and they would change the times of work on the host.
CALLERS_VARIABLES = ("OMP_NUM_THREADS", "MALLOC_TRIM_THRESHOLD_", "AGGBENCH_")


@dataclass(frozen=True)
class Run:
    """An `aggbench run` command, with what it takes to mean the same on any worker."""

    program: str
    arguments: list[str]
    folder: Path
    variables: dict[str, str]

    @classmethod
    def as_typed_here(cls, program: str, arguments: list[str]) -> "Run":
        variables = {
            name: value for name, value in os.environ.items() if name.startswith(CALLERS_VARIABLES)
        }
        return cls(program, arguments, Path.cwd(), variables)

    def execute(self, *more: str) -> subprocess.CompletedProcess[str]:
        workers_own = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(CALLERS_VARIABLES)
        }
        # A run that outlived its worker would share the GPU with that worker's successor.
        dies_with_worker = ["setpriv", "--pdeathsig", "KILL"]
        return subprocess.run(
            [*dies_with_worker, self.program, "run", *self.arguments, *more],
            cwd=self.folder,
            env=workers_own | self.variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            check=False,
        )


def list_graphs(run: Run, out: Path) -> list[str]:
    """A task, because the cases depend on the device, and a login node has no GPU."""
    done = run.execute("--list-graphs", f"--out={out}")
    if done.returncode != 0:
        raise SweepError(done.stderr.strip().removeprefix("aggbench: "))
    return done.stdout.split("\n")[:-1]


def measure_graph(run: Run, graph: str, part: Path) -> int:
    """Finishes the report `part`, and returns the exit code of a run of that graph alone."""
    done = run.execute(f"--only-graph={graph}", "--resume", f"--out={part}")
    # The exit code does not tell a report with failed or unsupported cases from a run that was
    # refused, and after a refusal the file may be an earlier command's.
    lines = done.stderr.splitlines()
    if any(line.startswith("Report: ") for line in lines):
        return done.returncode
    was_refused = done.returncode == EXIT_BAD_INPUT
    cause = lines[-1] if lines and done.returncode > 0 else f"status {done.returncode}"
    raise SweepError(
        cause.removeprefix("aggbench: "), EXIT_BAD_INPUT if was_refused else EXIT_FAILED
    )
