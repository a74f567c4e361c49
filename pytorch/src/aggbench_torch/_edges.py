"""Reads and checks a graph as PyTorch Geometric gives one."""

from typing import NamedTuple

import torch
from torch import Tensor

from aggbench_torch import _native
from aggbench_torch._bridge import current_stream, to_dlpack, with_room


class Edges(NamedTuple):
    pairs: Tensor  # 2 x edges: the sources, then the targets.
    values: Tensor | None
    rows: int
    cols: int


def plain_graph(graph: object) -> Tensor:
    """Unwraps PyTorch Geometric's EdgeIndex, which has no memory of its own."""
    if not isinstance(graph, Tensor):
        raise TypeError(
            f"the graph is a {type(graph).__name__}; give an edge_index or a torch.sparse tensor, "
            "such as ToSparseTensor(layout=torch.sparse_csr) makes"
        )
    return graph.as_tensor() if hasattr(graph, "as_tensor") else graph


def is_sparse(graph: Tensor) -> bool:
    return graph.layout != torch.strided


def check_graph(graph: Tensor, edge_weight: Tensor | None) -> None:
    """Checks all that takes no look at the values."""
    if graph.device.type not in ("cpu", "cuda"):
        raise ValueError(f"the graph is on the device {graph.device}; use cpu or cuda")
    if is_sparse(graph):
        if graph.layout not in (torch.sparse_coo, torch.sparse_csr, torch.sparse_csc):
            raise TypeError(f"the matrix has the layout {graph.layout}; use COO, CSR or CSC")
        if graph.dim() != 2 or graph.dense_dim() != 0:
            raise ValueError(f"the sparse tensor has the shape {tuple(graph.shape)}; give a matrix")
        if edge_weight is not None:
            raise ValueError("a sparse matrix has values of its own; give no edge_weight with it")
        return
    if graph.dtype not in (torch.int64, torch.int32):
        raise TypeError(f"edge_index has the dtype {graph.dtype}; use torch.int64 or torch.int32")
    if graph.dim() != 2 or graph.shape[0] != 2:
        raise ValueError(f"edge_index has the shape {tuple(graph.shape)}; use (2, edges)")
    if edge_weight is None:
        return
    if not isinstance(edge_weight, Tensor):
        raise TypeError(f"edge_weight is a {type(edge_weight).__name__}; give a tensor")
    if edge_weight.device != graph.device:
        raise ValueError(
            f"edge_weight is on the device {edge_weight.device}, and edge_index on {graph.device}"
        )
    if edge_weight.shape not in ((graph.shape[1],), (graph.shape[1], 1)):
        raise ValueError(
            f"edge_weight has the shape {tuple(edge_weight.shape)}; use ({graph.shape[1]},)"
        )


def check_constant(graph: Tensor, edge_weight: Tensor | None) -> None:
    weights = graph if edge_weight is None else edge_weight
    if weights.requires_grad and torch.is_grad_enabled():
        raise NotImplementedError("edge weights get no gradient; detach them if they need none")


def read_edges(graph: Tensor, edge_weight: Tensor | None, size: tuple[int, int] | None) -> Edges:
    """`graph` has passed check_graph. `size` is the numbers of sources and of targets."""
    if is_sparse(graph):
        rows, cols = graph.shape
        if size is not None and tuple(size) != (cols, rows):
            raise ValueError(
                f"the matrix has the shape {(rows, cols)}, for {size[1]} targets "
                f"and {size[0]} sources"
            )
        entries = graph.detach().to_sparse_coo().coalesce()
        index, edge_weight = entries.indices().flip(0), entries.values()
        size = (cols, rows)
    else:
        index = graph
    bounds = torch.stack(index.aminmax(dim=1), dim=1).tolist() if index.numel() > 0 else []
    cols, rows = size or (max((largest + 1 for _, largest in bounds), default=0),) * 2
    for role, count, ids in zip(("source", "target"), (cols, rows), bounds, strict=False):
        for node in ids:
            if not 0 <= node < count:
                raise IndexError(f"the {role} index {node} is out of range for {count} nodes")
    for what, count in (("nodes", cols), ("nodes", rows), ("edges", index.shape[1])):
        if not 0 <= count <= _native.MAX_INDEX:
            raise ValueError(f"the graph has {count:,} {what}; use 0 to {_native.MAX_INDEX:,}")
    values = None if edge_weight is None else edge_weight.detach().float().flatten()
    return Edges(index, values, rows, cols)


def without_unit_values(edges: Edges) -> Edges:
    """Only a pattern can run on Tensor Cores, and a sparse tensor's values are often all ones."""
    is_pattern = edges.values is None or bool((edges.values == 1).all())
    return edges._replace(values=None) if is_pattern else edges


def make_matrix(edges: Edges, weights: str, once: bool) -> _native.Matrix:
    sources, targets = edges.pairs.to(torch.int32).contiguous()
    values = None if edges.values is None or weights != "edge" else edges.values.contiguous()
    return with_room(
        lambda: _native.make_matrix(
            edges.rows,
            edges.cols,
            to_dlpack(targets),
            to_dlpack(sources),
            None if values is None else to_dlpack(values),
            _native.Weights["sum" if weights == "edge" and values is None else weights],
            once,
            current_stream(targets),
        )
    )
