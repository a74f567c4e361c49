"""Finds the matrix for the graph that a layer is given, and never one of an earlier graph.

A tensor's version does not count writes through .data, NumPy, another library, a compiled kernel
or a CUDA graph. So a graph is recognized by a hash of its content.
"""

import weakref
from collections import Counter
from dataclasses import dataclass, field
from functools import partial

import torch
from torch import Tensor, UntypedStorage

from aggbench_torch import _edges, _native
from aggbench_torch._bridge import current_stream, handle_of, opaque, to_dlpack
from aggbench_torch._recipes import RECIPES

_MOST_SPARE_ENTRIES = 16
# A mini-batch meets each layer once, or twice if it is also evaluated, and never repays a search.
_USES_BEFORE_SEARCH = 2


@dataclass
class _Entry:
    graph: "weakref.ref[Tensor]"  # Its callback removes the entry.
    fingerprint: int
    content: object  # All that the matrix depends on, whichever tensor holds the graph.
    matrix: _native.Matrix
    is_searched: bool
    uses_by_layer: Counter[int] = field(default_factory=Counter)
    edge_weight: Tensor | None = None
    versions: list[int | None] = field(default_factory=list)


_entries: dict[object, _Entry] = {}  # The most recently used is last.

# These know a layer by the storage of a parameter, which is all that an operator gets to see of it.
# Its latest entry is never evicted, since a model with a graph for each of many layers would miss
# on every call.
_latest_keys: weakref.WeakKeyDictionary[UntypedStorage, object] = weakref.WeakKeyDictionary()
# A static layer's matrix outlives the tensor, for a script that makes a new view or copy each step.
_kept: weakref.WeakKeyDictionary[UntypedStorage, tuple[object, _native.Matrix]] = (
    weakref.WeakKeyDictionary()
)


def _evict_spare_entries() -> None:
    in_use = set(_latest_keys.values())
    spare = [key for key in list(_entries) if key not in in_use]
    for key in spare[:-_MOST_SPARE_ENTRIES]:
        _entries.pop(key, None)


def _versions(*tensors: Tensor | None) -> list[int | None]:
    """None for a tensor of inference mode, which counts no change."""
    return [None if each.is_inference() else each._version for each in tensors if each is not None]


def _arrays_of(graph: Tensor, edge_weight: Tensor | None) -> list[Tensor]:
    if graph.layout == torch.sparse_csr:
        return [graph.crow_indices(), graph.col_indices(), graph.values().float()]
    if graph.layout == torch.sparse_csc:
        return [graph.ccol_indices(), graph.row_indices(), graph.values().float()]
    if graph.layout == torch.sparse_coo:
        return [graph._indices(), graph._values().float()]
    return [graph] if edge_weight is None else [graph, edge_weight.float()]


def _fingerprint(graph: Tensor, edge_weight: Tensor | None) -> Tensor:
    total = torch.zeros((), dtype=torch.int64, device=graph.device)
    for salt, array in enumerate(_arrays_of(graph, edge_weight)):
        words = array.contiguous()
        _native.add_fingerprint(to_dlpack(words), salt, to_dlpack(total), current_stream(total))
    return total


def _handle_like(*_: object) -> Tensor:
    return torch.empty(1, dtype=torch.int64, device="cpu")


# With a sparse graph it runs as no operator, and Dynamo would then trace into it.
@opaque(_handle_like)
@torch.compiler.disable  # type: ignore[untyped-decorator]
def find_matrix(
    graph: Tensor,
    edge_weight: Tensor | None,
    sources: int,
    targets: int,
    recipe: str,
    is_reversed: bool,
    is_static: bool,
    layer_parameter: Tensor,
) -> Tensor:
    """A handle of the matrix that `recipe` makes of a graph.

    `is_static` promises many uses of a graph that only PyTorch's own in-place operations change,
    which saves the hash. `layer_parameter` only tells one layer from another.
    """
    layer = layer_parameter.untyped_storage()
    key = (id(graph), sources, targets, recipe, is_reversed)
    entry = _entries.get(key)
    versions = _versions(graph, edge_weight)
    seems_same = (
        entry is not None and entry.edge_weight is edge_weight and entry.versions == versions
    )

    if graph.is_cuda and torch.cuda.is_current_stream_capturing():
        if entry is None or not seems_same:
            raise RuntimeError("run the layer on this graph once before a CUDA graph captures it")
        if not is_static:
            is_same = _fingerprint(graph, edge_weight) == entry.fingerprint
            torch._assert_async(is_same, "the graph changed after a CUDA graph captured its plan")
        return handle_of(entry.matrix)

    def remember(fingerprint: int, is_searched: bool) -> _Entry:
        content = (fingerprint, graph.layout, graph.shape, graph.dtype, graph.device, key[1:])
        kept_content, matrix = _kept.get(layer, (None, None))
        if matrix is None or kept_content != content:
            index = graph.flip(0) if is_reversed else graph
            edges = _edges.read_edges(index, edge_weight, (sources, targets))
            matrix = _edges.make_matrix(
                *RECIPES[recipe](edges, _edges.is_sparse(graph)), not is_searched
            )
        reference = weakref.ref(graph, partial(_entries.pop, key))
        return _Entry(reference, fingerprint, content, matrix, is_searched)

    if entry is None or not (is_static and seems_same) or None in versions:
        _edges.check_graph(graph, edge_weight)
        fingerprint = int(_fingerprint(graph, edge_weight))
        if entry is None or entry.fingerprint != fingerprint:
            entry = remember(fingerprint, is_searched=is_static or not graph.is_cuda)
    if not entry.is_searched:
        entry.uses_by_layer[layer_parameter.data_ptr()] += 1
        if max(entry.uses_by_layer.values()) > _USES_BEFORE_SEARCH:
            entry = remember(entry.fingerprint, is_searched=True)
    if is_static and entry.is_searched:
        _kept[layer] = (entry.content, entry.matrix)

    entry.edge_weight, entry.versions = edge_weight, versions
    is_new = _entries.pop(key, None) is None
    _entries[key], _latest_keys[layer] = entry, key
    if is_new:
        _evict_spare_entries()
    return handle_of(entry.matrix)
