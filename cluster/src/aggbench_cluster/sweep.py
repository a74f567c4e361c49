"""One task and one report for each graph, and then their merge."""

import hashlib
import os
import re
import subprocess
import sys
from pathlib import Path

from distributed import Client, KilledWorker, as_completed

from aggbench_cluster.clusters import ONE_GPU
from aggbench_cluster.errors import EXIT_BAD_INPUT, EXIT_FAILED, SweepError
from aggbench_cluster.tasks import Run, list_graphs, measure_graph

# For a run that a signal ended. Dask itself repeats a task whose worker died.
RETRIES = 2

OUTCOMES = {0: "done", EXIT_FAILED: "done, with failed cases", EXIT_BAD_INPUT: "no case could run"}


def parts_folder(out: Path) -> Path:
    return out.with_name(f"{out.name}.parts")


def part_of(graph: str, out: Path) -> Path:
    """Depends on the name alone, so that a later command finds it among other graphs."""
    readable = re.sub(r"[^A-Za-z0-9]+", "_", graph)[:60]
    digest = hashlib.sha256(os.fsencode(graph)).hexdigest()[:12]
    return parts_folder(out) / f"{readable}-{digest}.json"


def measure_graphs(client: Client, run: Run, out: Path) -> dict[Path, int]:
    """The finished report of each graph, in the sweep's order, with its run's exit code."""
    print("Waiting for a worker", file=sys.stderr)
    graphs = client.submit(list_graphs, run, out, resources=ONE_GPU, pure=False).result()
    print(f"Running into {parts_folder(out)}", file=sys.stderr)
    parts = [part_of(graph, out) for graph in graphs]
    futures = client.map(
        measure_graph,
        [run] * len(graphs),
        graphs,
        parts,
        resources=ONE_GPU,
        retries=RETRIES,
        pure=False,
    )

    graph_of = dict(zip(futures, graphs, strict=True))
    exit_codes: dict[str, int] = {}
    failures: list[int] = []
    for count, future in enumerate(as_completed(futures), start=1):
        graph = graph_of[future]
        try:
            exit_codes[graph] = future.result()
            outcome = OUTCOMES[exit_codes[graph]]
        except (SweepError, KilledWorker, OSError) as error:
            failures.append(error.exit_code if isinstance(error, SweepError) else EXIT_FAILED)
            outcome = f"NOT FINISHED: {error}"
        print(f"[{count}/{len(graphs)}] {graph}: {outcome}", file=sys.stderr)

    # A merge of the others would pass for the whole sweep.
    if failures:
        raise SweepError(f"{len(failures)} of {len(graphs)} graphs did not finish", max(failures))
    return {part: exit_codes[graph] for part, graph in zip(parts, graphs, strict=True)}


def merge(program: str, parts: list[Path], out: Path) -> None:
    """Prints the summary, and removes the parts."""
    done = subprocess.run([program, "merge", *parts, f"--out={out}"], check=False)
    if done.returncode != 0:
        raise SweepError("the reports could not be merged", max(done.returncode, EXIT_FAILED))
    for part in parts:
        part.unlink()


def exit_code_of(exit_codes: list[int]) -> int:
    """As if one run had measured all the graphs."""
    return EXIT_FAILED if EXIT_FAILED in exit_codes else min(exit_codes)
