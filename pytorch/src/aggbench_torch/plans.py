"""A graph that is ready for the kernels."""

import operator
from collections.abc import Sequence
from typing import NoReturn, SupportsIndex

import torch
from torch import Tensor

from aggbench_torch import _edges, _native
from aggbench_torch._bridge import handle_of

_DTYPES = (torch.float32, torch.float16, torch.bfloat16)


class Plan:
    """A weighted copy of a graph, which never changes. Make one with plan()."""

    def __init__(
        self, handle: Tensor, sources: int, targets: int, weights: str, device: torch.device
    ) -> None:
        self.handle = handle
        self.sources = sources
        self.targets = targets
        self.weights = weights
        self.device = device

    def __repr__(self) -> str:
        size = (self.sources, self.targets)
        return f"Plan(size={size}, weights='{self.weights}', device='{self.device}')"

    def __deepcopy__(self, memo: object) -> "Plan":
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Plan cannot be saved; save the graph, and plan it again")

    def check(self, name: str, tensor: Tensor, dims: int, rows: int) -> None:
        """Raises unless the kernels can take `tensor`, which has a row for each of some nodes."""
        if not isinstance(tensor, Tensor):
            raise TypeError(f"{name} is a {type(tensor).__name__}; give a tensor")
        if tensor.dtype not in _DTYPES:
            raise TypeError(
                f"{name} has the dtype {tensor.dtype}; use float32, float16 or bfloat16"
            )
        if tensor.device != self.device:
            raise ValueError(
                f"{name} is on the device {tensor.device}, and the graph on {self.device}"
            )
        if tensor.layout != torch.strided:
            raise TypeError(f"{name} has the layout {tensor.layout}; make it dense")
        shape = tensor.shape
        if len(shape) != dims or shape[0] != rows:
            raise ValueError(
                f"{name} has the shape {tuple(shape)}; it needs {dims} dimensions, and {rows} rows "
                f"for a graph of size {(self.sources, self.targets)}"
            )
        if shape[-1] > _native.MAX_WIDTH:
            raise ValueError(f"{name} has {shape[-1]} features; the most is {_native.MAX_WIDTH}")


def check_is_plan(graph: object) -> None:
    if not isinstance(graph, Plan):
        raise TypeError(f"the graph is a {type(graph).__name__}; pass it through plan() first")


def _both_counts(size: SupportsIndex | Sequence[SupportsIndex]) -> tuple[int, int]:
    sources, targets = size if isinstance(size, Sequence) else (size, size)
    return operator.index(sources), operator.index(targets)


@torch.compiler.disable  # type: ignore[untyped-decorator]
def plan(
    graph: Tensor,
    edge_weight: Tensor | None = None,
    *,
    size: SupportsIndex | Sequence[SupportsIndex] | None = None,
    weights: str = "edge",
    once: bool = False,
) -> Plan:
    """Copies a graph for spmm(), gat() and the layers. Later changes to it do not reach the copy.

    Args:
        graph: An edge_index, whose columns are (source, target), or a sparse matrix whose rows are
            the targets. Duplicate edges each count.
        edge_weight: A value for each edge of an edge_index.
        size: The number of nodes, or of sources and of targets. The default is the matrix's shape,
            or one more than the largest index.
        weights: "edge" for the graph's values, or ones if it has none. "sum", "mean" and "gcn" use
            the pattern alone; "gcn" is D^-1/2 (A + I) D^-1/2, with exactly one self loop a node.
        once: Skip the search for the fastest kernel, which the first call at each width makes.
    """
    if weights not in _native.Weights.__members__:
        raise ValueError(f"weights is {weights!r}; use 'edge', 'sum', 'mean' or 'gcn'")
    if edge_weight is not None and weights != "edge":
        raise ValueError(f"weights={weights!r} uses the pattern alone; give no edge_weight with it")
    graph = _edges.plain_graph(graph)
    _edges.check_graph(graph, edge_weight)
    _edges.check_constant(graph, edge_weight)
    edges = _edges.read_edges(graph, edge_weight, None if size is None else _both_counts(size))
    matrix = _edges.make_matrix(_edges.without_unit_values(edges), weights, once)
    return Plan(handle_of(matrix), edges.cols, edges.rows, weights, graph.device)
