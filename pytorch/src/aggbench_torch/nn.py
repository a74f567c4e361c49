"""PyTorch Geometric's GCNConv and GATConv, with aggbench's kernels in their forward passes."""

import torch
import torch_geometric.nn
from torch import Tensor

from aggbench_torch import _edges
from aggbench_torch._graph_cache import find_matrix
from aggbench_torch.attention import gat, gat_with_vectors
from aggbench_torch.plans import Plan
from aggbench_torch.products import spmm

__all__ = ["GATConv", "GCNConv"]

# The weights of a Plan that holds the same matrix as a recipe makes.
_PLAN_WEIGHTS = {
    "gcn": ("gcn",),
    "looped pattern": ("gcn",),
    "weighted": ("edge", "sum", "mean", "gcn"),
    "pattern": ("edge", "sum", "mean"),
}


# What a subclass overrides to change the layer, and the kernels stand in for.
_STEPS = ("message", "aggregate", "message_and_aggregate", "update", "edge_update")


def _refuse(layer: object, what: str) -> NotImplementedError:
    name = type(layer).__name__
    return NotImplementedError(
        f"aggbench's {name} does not support {what}; use PyTorch Geometric's"
    )


def _plan_for(
    layer: "GCNConv | GATConv",
    graph: Tensor | Plan,
    edge_weight: Tensor | None,
    size: tuple[int, int],
    recipe: str,
    parameter: Tensor,
    is_static: bool = False,
) -> Plan:
    if layer.aggr not in ("add", "sum"):
        raise _refuse(layer, f"aggr={layer.aggr!r}")
    if layer.explain:
        raise _refuse(layer, "explanations")
    original = GCNConv if isinstance(layer, GCNConv) else GATConv
    if type(layer) is not original:
        for step in _STEPS:
            if getattr(type(layer), step) is not getattr(original, step):
                raise _refuse(layer, f"a subclass with its own {step}()")
    is_reversed = layer.flow == "target_to_source"

    if isinstance(graph, Plan):
        if edge_weight is not None or is_reversed or recipe not in _PLAN_WEIGHTS:
            raise ValueError("with these options or an edge_weight, give the graph and not a Plan")
        if graph.weights not in _PLAN_WEIGHTS[recipe]:
            raise ValueError(
                "a layer that adds self loops needs plan(graph, weights='gcn'), and a GATConv "
                "that adds none needs other weights, since those hold self loops"
            )
        return graph

    graph = _edges.plain_graph(graph)
    _edges.check_constant(graph, edge_weight)
    if is_reversed and _edges.is_sparse(graph):
        raise ValueError(
            "flow='target_to_source' needs an edge_index; transpose the matrix instead"
        )
    handle = find_matrix(
        graph,
        edge_weight,
        *size,
        recipe,
        is_reversed,
        is_static,
        parameter.detach(),
    )
    return Plan(handle, *size, "edge", graph.device)


class GCNConv(torch_geometric.nn.GCNConv):  # type: ignore[misc]
    """torch_geometric.nn.GCNConv, whose graph may also be a Plan."""

    def forward(
        self, x: Tensor, edge_index: Tensor | Plan, edge_weight: Tensor | None = None
    ) -> Tensor:
        if not isinstance(x, Tensor):
            raise ValueError("GCNConv takes one tensor of features, and no bipartite graph")
        if x.dim() < 2:
            raise ValueError(f"x has the shape {tuple(x.shape)}; use (nodes, features)")
        nodes = x.shape[self.node_dim]
        if self.lin.in_channels <= 0:
            self.lin(x)  # A lazy weight is made by its first call.
        # It may wait for the GPU, so it comes first: the GEMM then runs while the host catches up.
        graph = _plan_for(
            self,
            edge_index,
            edge_weight,
            (nodes, nodes),
            self._recipe(),
            self.lin.weight,
            self.cached,
        )
        # A (X W) = (A X) W, so the narrower of the two goes through the graph.
        if x.shape[-1] < self.out_channels and x.layout == torch.strided:
            out: Tensor = self.lin(self._spmm(graph, x))
        else:
            out = self._spmm(graph, self.lin(x))
        return out if self.bias is None else out + self.bias

    def _recipe(self) -> str:
        if not self.normalize:
            return "weighted"
        if not self.add_self_loops:
            return "normalized"
        return "improved gcn" if self.improved else "gcn"

    def _spmm(self, graph: Plan, x: Tensor) -> Tensor:
        if x.dim() == 2:
            return spmm(graph, x)
        by_node = x.movedim(self.node_dim, 0)
        return spmm(graph, by_node.flatten(1)).view(by_node.shape).movedim(0, self.node_dim)


class GATConv(torch_geometric.nn.GATConv):  # type: ignore[misc]
    """torch_geometric.nn.GATConv, whose graph may also be a Plan. It takes no edge features."""

    def forward(
        self,
        x: Tensor | tuple[Tensor, Tensor | None],
        edge_index: Tensor | Plan,
        edge_attr: Tensor | None = None,
        size: tuple[int, int] | None = None,
        return_attention_weights: bool | None = None,
    ) -> Tensor:
        if edge_attr is not None and self.edge_dim is not None:
            raise _refuse(self, "edge features")
        if return_attention_weights:
            raise _refuse(self, "return_attention_weights, since it never stores them")
        x_src, x_dst = (x, x) if isinstance(x, Tensor) else x
        if x_src.dim() != 2:
            raise ValueError(f"x has the shape {tuple(x_src.shape)}; use (nodes, features)")
        if self.flow == "target_to_source" and x_dst is not x_src:
            raise _refuse(self, "flow='target_to_source' on a bipartite graph")

        sources = x_src.shape[0]
        targets = _targets_of(edge_index, size, sources) if x_dst is None else x_dst.shape[0]
        counts = (sources, targets)
        if size is not None and tuple(size) != counts:
            raise ValueError(f"size is {tuple(size)}, and the features are for {counts} nodes")
        recipe = "looped pattern" if self.add_self_loops else "pattern"
        # Before the GEMM, as in GCNConv, since it may wait for the GPU.
        graph = _plan_for(self, edge_index, None, counts, recipe, self.att_src)
        features = self._project(x_src, self.lin_src)
        dropout = self.dropout if self.training else 0.0
        if x_dst is x_src and self.lin is not None:
            out = gat_with_vectors(
                graph, features, self.att_src, self.att_dst, self.negative_slope, dropout
            )
        else:
            source_scores = (features * self.att_src).sum(-1)
            if x_dst is None:
                target_scores = features.new_zeros((targets, self.heads))
            else:
                target_scores = (self._project(x_dst, self.lin_dst) * self.att_dst).sum(-1)
            out = gat(graph, features, source_scores, target_scores, self.negative_slope, dropout)

        out = out.flatten(1) if self.concat or self.heads == 1 else out.mean(dim=1)
        out = out.to(self.att_src.dtype)
        if self.res is not None and x_dst is not None:
            out = out + self.res(x_dst)
        # The kernel's result is kept for the backward pass, and callers may write to this one.
        return out.clone() if self.bias is None else out + self.bias

    def _project(self, x: Tensor, own_linear: torch.nn.Module) -> Tensor:
        """nodes x heads x channels, in fp32."""
        projected: Tensor = (self.lin or own_linear)(x)
        if projected.dtype == torch.float64:
            raise TypeError("x has the dtype torch.float64; use float32, float16 or bfloat16")
        return projected.float().view(-1, self.heads, self.out_channels)


def _targets_of(graph: Tensor | Plan, size: tuple[int, int] | None, sources: int) -> int:
    """The number of targets, where they have no features to tell it."""
    if isinstance(graph, Plan):
        return graph.targets
    if _edges.is_sparse(graph):
        return graph.shape[0]
    return sources if size is None else size[1]
