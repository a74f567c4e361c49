"""The ways to run a model in PyTorch Geometric, and their timing."""

import gc
import math
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import torch
import torch._functorch.config
from baselines.pyg_inputs import Json, NodeData, Setting, spec_of
from baselines.pyg_models import Model, prepared_graph
from benchmarks.torch_timing import wall_times_s
from torch import Tensor
from torch.nn import functional


@dataclass(frozen=True)
class Mode:
    as_csr: bool = False
    compiled: bool = False
    captured: bool = False


MODES = {
    "edge-index": Mode(),
    "edge-index-compiled": Mode(compiled=True),
    "edge-index-cuda-graph": Mode(compiled=True, captured=True),
    "csr": Mode(as_csr=True),
    "csr-compiled": Mode(as_csr=True, compiled=True),
    "csr-cuda-graph": Mode(as_csr=True, captured=True),
}
NOT_CAPTURED = "cannot be captured in a CUDA graph"
WARM_UP_STEPS = 2
# The host runs ahead of the GPU within a sample, as it does in a training loop.
LEAST_SAMPLE_S = 0.01
LEAST_SAMPLES = 3
LEAST_SAMPLING_S = 0.1

Run = Callable[[], object]


class CaptureError(RuntimeError):
    """After this, PyTorch's allocator and random numbers may be of no further use."""


def make_step(
    model: Model, graph: tuple[Tensor, ...], data: NodeData, training: Json, mode: Mode
) -> Run:
    labels = data.labels[data.train]

    def loss() -> Tensor:
        # The gradient of logits[train] would sort the ids in every step.
        logits = model(data.features, *graph).index_select(0, data.train)
        return functional.cross_entropy(logits, labels)

    compute_loss = torch.compile(loss, dynamic=False) if mode.compiled else loss
    optimizer = torch.optim.Adam(
        model.parameters(),
        lr=training.get("learning_rate", 0.01),
        weight_decay=training.get("weight_decay", 5e-4),
        fused=True,
        capturable=mode.captured,
    )

    def step() -> None:
        optimizer.zero_grad()
        torch.autograd.backward(compute_loss())
        optimizer.step()

    return step


def make_inference(model: Model, graph: tuple[Tensor, ...], data: NodeData, mode: Mode) -> Run:
    forward = torch.compile(model.eval(), dynamic=False) if mode.compiled else model.eval()
    return torch.no_grad()(lambda: forward(data.features, *graph))


@cache
def capture_stream() -> torch.cuda.Stream:
    """One for all cases, since cuBLAS keeps a workspace for each stream that it has seen."""
    return torch.cuda.Stream()


def capture(run: Run, device: torch.device) -> Run:
    """Records `run` in a CUDA graph. The caller keeps `run`, whose tensors the graph uses."""
    if device.type != "cuda":
        raise CaptureError("it runs on the CPU")
    stream, graph = capture_stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        wall_times_s(run, device, WARM_UP_STEPS)
    try:
        with torch.cuda.graph(graph, stream=stream):
            run()
    except torch.OutOfMemoryError:
        raise
    except RuntimeError as error:
        # Ending a broken capture raises too, and would hide what broke it.
        raise CaptureError(error.__context__ or error) from error
    return graph.replay


def sample_times_us(run: Run, device: torch.device) -> list[float]:
    steps = math.ceil(LEAST_SAMPLE_S / wall_times_s(run, device, 1)[0])

    def sample() -> None:
        for _ in range(steps):
            run()

    times_s = wall_times_s(sample, device, LEAST_SAMPLES, LEAST_SAMPLING_S)
    return [round(1e6 * time_s / steps, 3) for time_s in times_s]


def timed_fields(setting: Setting, mode: Mode) -> Json:
    device, spec = setting.device, spec_of(setting.case)
    torch.compiler.reset()
    # Both passes compile at once, so the disk cache also keeps a case that runs out of memory.
    torch._functorch.config.force_non_lazy_backward_lowering = True
    # The last mode's tensors may live on in cycles.
    gc.collect()
    edges = setting.edges()
    torch.cuda.empty_cache()
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats()
    data = setting.data()
    start = time.perf_counter()
    graph = prepared_graph(spec.architecture, edges.to(device), len(data.labels), mode.as_csr)
    # Small tensors would otherwise pin the large blocks that preparing left behind.
    torch.cuda.empty_cache()
    model = Model(spec).to(device)
    if setting.case["op"].endswith("-step"):
        work = make_step(model, graph, data, setting.training, mode)
    else:
        work = make_inference(model, graph, data, mode)
    run = capture(work, device) if mode.captured else work
    wall_times_s(run, device, WARM_UP_STEPS)
    plan_ms = 1000 * (time.perf_counter() - start)
    samples_us = sample_times_us(run, device)
    return {
        "status": "ok",
        "real_time": statistics.median(samples_us),
        "cpu_time": statistics.median(samples_us),
        "iterations": len(samples_us),
        "samples_us": samples_us,
        "plan_ms": plan_ms,
        "peak_bytes": torch.cuda.max_memory_allocated() if device.type == "cuda" else None,
    }


def measure(setting: Setting, mode: Mode) -> Json:
    """The fields of a timed case, or a status and a reason."""
    try:
        return timed_fields(setting, mode)
    except (RuntimeError, ValueError, AssertionError) as error:
        # Layers and the compiler each refuse some sparse matrices, in their own ways.
        cause = NOT_CAPTURED if isinstance(error, CaptureError) else type(error).__name__
        return {
            "status": "out_of_memory" if "out of memory" in str(error) else "unsupported",
            "reason": f"{cause}: {error}".splitlines()[0],
        }


def mean_test_accuracy(setting: Setting) -> float:
    """The mean over the seeds, after the last epoch."""
    spec, data, training = spec_of(setting.case), setting.data(), setting.training
    edges = setting.edges().to(setting.device)
    graph = prepared_graph(spec.architecture, edges, len(data.labels), as_csr=False)
    accuracies = []
    for run in training["runs"]:
        torch.manual_seed(run["seed"])
        model = Model(spec).to(setting.device)
        step = make_step(model, graph, data, training, Mode())
        for _ in range(training["epochs"]):
            step()
        with torch.no_grad():
            is_right = model.eval()(data.features, *graph).argmax(dim=1) == data.labels
        accuracies.append(is_right[data.test].double().mean().item())
    return statistics.fmean(accuracies)
