"""Times aggbench_torch against PyTorch Geometric, and exits 1 if a target is missed.

The models and the training step have the shape and settings of PyTorch Geometric's own GCN and GAT
examples, on random features and labels. The speedup is that of the script with only its import
changed, over the fastest of PyTorch Geometric's modes. All of those but `pyg-unchanged` get their
self loops and weights beforehand.
"""

import argparse
import csv
import gc
import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType

import torch
import torch_geometric.nn
from torch import Tensor
from torch.nn import functional

import aggbench_torch.nn

sys.path.insert(0, str(Path(__file__).parents[1]))
from baselines.pyg_models import prepared_graph
from benchmarks.torch_timing import BUILD, edge_index_of, load_matrix, wall_times_s

FEATURES, CLASSES, TRAINING_SHARE = 128, 40, 0.1
WARM_UP_STEPS = 4
LEAST_SPEEDUP = 2.5
MOST_OVERHEAD_US = 20


@dataclass(frozen=True)
class Mode:
    name: str
    layers: ModuleType = torch_geometric.nn
    is_prepared: bool = False
    is_cached: bool = False
    is_sparse: bool = False
    compiler_mode: str | None = None

    def applies_to(self, model: str) -> bool:
        """GATConv has no `cached`, and turns a sparse matrix back into an edge_index."""
        return model == "gcn" or not (self.is_cached or self.is_sparse)


OURS = Mode("aggbench", aggbench_torch.nn)
MODES = [
    OURS,
    Mode("aggbench-cached", aggbench_torch.nn, is_cached=True),
    Mode("aggbench-compiled", aggbench_torch.nn, compiler_mode="default"),
    Mode("pyg-unchanged"),
    Mode("pyg-edge-index", is_prepared=True),
    Mode("pyg-csr", is_prepared=True, is_sparse=True),
    Mode("pyg-csr-compiled", is_prepared=True, is_sparse=True, compiler_mode="default"),
    Mode("pyg-edge-index-compiled", is_prepared=True, compiler_mode="default"),
    Mode("pyg-edge-index-cuda-graph", is_prepared=True, compiler_mode="reduce-overhead"),
]


class Network(torch.nn.Module):
    def __init__(self, model: str, hidden: int | None, mode: Mode) -> None:
        super().__init__()
        if model == "gcn":
            hidden, self.dropout, self.activation = hidden or 16, 0.5, functional.relu
            gcn = partial(
                mode.layers.GCNConv, cached=mode.is_cached, normalize=not mode.is_prepared
            )
            self.first, self.second = gcn(FEATURES, hidden), gcn(hidden, CLASSES)
        else:
            hidden, self.dropout, self.activation = hidden or 64, 0.6, functional.elu
            gat = partial(mode.layers.GATConv, dropout=0.6, add_self_loops=not mode.is_prepared)
            self.first = gat(FEATURES, hidden // 8, heads=8)
            self.second = gat(hidden // 8 * 8, CLASSES, concat=False)
        self.model, self.hidden = model, hidden

    def forward(self, x: Tensor, *graph: Tensor) -> Tensor:
        x = self.activation(self.first(functional.dropout(x, self.dropout), *graph))
        return self.second(functional.dropout(x, self.dropout), *graph)


def training_step(network: Network, matrix: Tensor, mode: Mode) -> Callable[[], float]:
    nodes, device = matrix.shape[0], matrix.device
    graph: tuple[Tensor, ...] = (edge_index_of(matrix),)
    if mode.is_prepared:
        graph = prepared_graph(network.model, graph[0], nodes, mode.is_sparse)
    x = torch.randn(nodes, FEATURES, device=device)
    labels = torch.randint(CLASSES, (nodes,), device=device)
    is_trained = torch.rand(nodes, device=device) < TRAINING_SHARE
    optimizer = torch.optim.Adam(network.to(device).parameters(), lr=0.01, weight_decay=5e-4)
    if mode.compiler_mode == "reduce-overhead":
        # A CUDA graph would otherwise copy each of these in every step.
        for tensor in (x, *graph):
            torch._dynamo.mark_static_address(tensor)
    if mode.compiler_mode:
        network.compile(mode=mode.compiler_mode)

    def step() -> float:
        optimizer.zero_grad()
        loss = functional.cross_entropy(network(x, *graph)[is_trained], labels[is_trained])
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def time_training(model: str, hidden: int | None, matrix: Tensor, mode: Mode) -> dict[str, object]:
    torch.manual_seed(0)
    network = Network(model, hidden, mode)
    row: dict[str, object] = {"hidden": network.hidden, "mode": mode.name}
    try:
        step = training_step(network, matrix, mode)
        warm_up_s = sum(wall_times_s(step, matrix.device, WARM_UP_STEPS))
        times_s = wall_times_s(step, matrix.device, least_runs=5, least_s=0.3)
    except (RuntimeError, MemoryError) as error:
        # The compiler wraps what it meets, so the type does not tell.
        if isinstance(error, MemoryError) or "out of memory" in str(error):
            return row | {"status": "out of memory"}
        traceback.print_exc()
        return row | {"status": f"failed: {str(error).splitlines()[0]}"}
    median_us = round(1e6 * statistics.median(times_s), 1)
    return row | {"status": "ok", "time_us": median_us, "warm_up_s": round(warm_up_s, 3)}


def time_calls(device: torch.device) -> list[dict[str, object]]:
    """The calling thread's time in one SpMM, on a graph so small that no queue fills."""
    graph, width, calls = "uniform:nodes=64,degree=2", 32, 200
    with tempfile.TemporaryDirectory() as folder:
        command = [BUILD / "aggbench", "run", "--graph", graph, "--symmetrize", f"--width={width}"]
        command += ["--cache=warm", "--benchmark_format=json", "--out", Path(folder, "run.json")]
        command += ["--strategy=auto"] if device.type == "cuda" else ["--device=cpu"]
        cases = json.loads(subprocess.check_output(command))["benchmarks"]
    times_us = {"c++": next(case["cpu_time"] for case in cases if not case["is_baseline"])}

    plan = aggbench_torch.plan(load_matrix(graph, device), weights="gcn")
    for mode, requires_grad in (("python", False), ("python-autograd", True)):
        x = torch.randn(plan.sources, width, device=device, requires_grad=requires_grad)
        samples_s: list[float] = []

        def call_often(x: Tensor = x, samples_s: list[float] = samples_s) -> None:
            start = time.perf_counter()
            for _ in range(calls):
                aggbench_torch.spmm(plan, x)
            samples_s.append((time.perf_counter() - start) / calls)

        wall_times_s(call_often, device, least_runs=21)
        times_us[mode] = 1e6 * statistics.median(samples_s)
    return [
        {"model": "call", "graph": graph, "mode": mode, "status": "ok", "time_us": round(us, 2)}
        for mode, us in times_us.items()
    ]


def meets_targets(rows: list[dict[str, object]]) -> bool:
    """A graph on which no mode of the peer runs is left out."""
    is_met = True
    failed = set()
    times_us: dict[tuple[object, object], dict[str, float]] = {}
    for row in rows:
        if row["status"] == "ok":
            times_us.setdefault((row["model"], row["graph"]), {})[row["mode"]] = row["time_us"]
        elif row["status"] != "out of memory" or row["mode"] == OURS.name:
            print(f"{row['model']} on {row['graph']}, {row['mode']}: {row['status']}")
            failed.add((row["model"], row["graph"]))
            is_met &= row["mode"].startswith("pyg")
    speedups: dict[object, list[float]] = {}
    for (model, graph), by_mode in times_us.items():
        theirs = {mode: us for mode, us in by_mode.items() if mode.startswith("pyg")}
        if model == "call":
            overhead_us = max(by_mode.values()) - by_mode["c++"]
            print(f"A call through Python adds {overhead_us:.1f} us; target {MOST_OVERHEAD_US}")
            is_met &= overhead_us < MOST_OVERHEAD_US
        elif theirs and OURS.name in by_mode:
            # The mode that failed might have been the fastest.
            is_met &= (model, graph) not in failed
            fastest = min(theirs, key=theirs.get)
            speedups.setdefault(model, []).append(theirs[fastest] / by_mode[OURS.name])
            print(f"{model} on {graph}: {speedups[model][-1]:.2f}x {fastest}")
        else:
            print(f"{model} on {graph}: left out, since only {', '.join(by_mode)} ran")
    for model, each in speedups.items():
        mean = statistics.geometric_mean(each)
        print(f"{model}: geometric mean {mean:.2f}x; target {LEAST_SPEEDUP}x")
        is_met &= mean >= LEAST_SPEEDUP
    return is_met


def measure(options: argparse.Namespace, device: torch.device) -> Iterator[dict[str, object]]:
    if "call" in options.models:
        yield from time_calls(device)
    models = [model for model in options.models if model != "call"]
    for graph in options.graphs if models else []:
        matrix = load_matrix(graph, device)
        for model, mode in itertools.product(models, MODES):
            if mode.name in options.modes and mode.applies_to(model):
                timing = time_training(model, options.hidden, matrix, mode)
                yield {"model": model, "graph": graph} | timing
                # A CUDA graph's memory would otherwise be missing from the next mode.
                torch.compiler.reset()
                gc.collect()
                torch.cuda.empty_cache()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    graphs = ["ogbn-arxiv", "ogbl_ddi", "collab", "reddit-like"]
    models = ["call", "gcn", "gat"]
    names = [mode.name for mode in MODES]
    parser.add_argument("--graphs", nargs="+", default=graphs)
    parser.add_argument("--models", nargs="+", choices=models, default=models)
    parser.add_argument("--modes", nargs="+", choices=names, default=names)
    parser.add_argument("--hidden", type=int, help="in place of the examples' 16 and 64 units")
    parser.add_argument("--out", type=Path, required=True, help="a new CSV file")
    options = parser.parse_args()
    if options.out.exists():
        parser.error(f"{options.out} exists; name another file")
    warnings.filterwarnings("ignore", "Sparse")

    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    setup = {
        "device": torch.cuda.get_device_name() if device.type == "cuda" else "CPU",
        "versions": f"torch {torch.__version__}, torch_geometric {torch_geometric.__version__}",
    }
    columns = ["model", "graph", "hidden", "mode", "status", "time_us", "warm_up_s", *setup]
    rows = []
    with options.out.open("w", newline="", buffering=1) as file:
        writer = csv.DictWriter(file, columns, lineterminator="\n")
        writer.writeheader()
        for row in measure(options, device):
            rows.append(row)
            writer.writerow(row | setup)
            print(*row.values(), file=sys.stderr)
    return 0 if meets_targets(rows) else 1


if __name__ == "__main__":
    sys.exit(main())
