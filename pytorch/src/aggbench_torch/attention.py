"""Graph attention, with no tensor that has a value for each edge."""

from typing import Any

import torch
from torch import Tensor

from aggbench_torch._bridge import (
    current_stream,
    is_differentiated,
    matrix_of,
    opaque,
    packed,
    to_dlpack,
    with_room,
)
from aggbench_torch._native import MAX_HEADS, SAVED_FLOATS_OF_HEAD, Attention
from aggbench_torch._scores import compute_scores, reverse_scores
from aggbench_torch.plans import Plan, check_is_plan

# In what follows, `inputs` are x, the source scores and the target scores, all in fp32. `operands`
# are the same, or x and the two vectors that make the scores, each 1 x heads x channels.


def _describe(
    inputs: list[Tensor], slope: float, dropout: float, seed: Tensor | None, both_ways: bool
) -> Attention:
    """The result points into `inputs`, which must be packed and outlive it."""
    x, source_scores, target_scores = map(to_dlpack, inputs)
    seed_capsule = None if seed is None else to_dlpack(seed)
    return Attention(x, source_scores, target_scores, slope, dropout, seed_capsule, both_ways)


def _outputs_like(handle: Tensor, inputs: list[Tensor], *_: object) -> tuple[Tensor, Tensor]:
    x, _source_scores, target_scores = inputs
    rows, heads, channels = target_scores.shape[0], x.shape[1], x.shape[2]
    saved = x.new_empty(rows * heads * (channels + SAVED_FLOATS_OF_HEAD))
    return x.new_empty((rows, heads, channels)), saved


@opaque(_outputs_like)
def _attend(
    handle: Tensor,
    inputs: list[Tensor],
    slope: float,
    dropout: float,
    seed: Tensor | None,
    both_ways: bool,
) -> tuple[Tensor, Tensor]:
    y, saved = _outputs_like(handle, inputs)
    if y.numel() == 0 or inputs[0].numel() == 0:
        return y.zero_(), saved
    inputs = [packed(tensor) for tensor in inputs]
    matrix, attention = matrix_of(handle), _describe(inputs, slope, dropout, seed, both_ways)
    with_room(lambda: matrix.attend(attention, to_dlpack(y), to_dlpack(saved), current_stream(y)))
    return y, saved


def _gradients_like(
    handle: Tensor, inputs: list[Tensor], vectors: Tensor | None, *_: object
) -> list[Tensor]:
    tensors = inputs if vectors is None else [inputs[0], vectors]
    return [tensor.new_empty(tensor.shape) for tensor in tensors]


@opaque(_gradients_like)
def _attend_backward(
    handle: Tensor,
    inputs: list[Tensor],
    vectors: Tensor | None,
    slope: float,
    dropout: float,
    seed: Tensor | None,
    y: Tensor,
    saved: Tensor,
    y_gradient: Tensor,
) -> list[Tensor]:
    """The gradients of `inputs`, or of x and of the `vectors` that made the scores."""
    if y.numel() == 0 or inputs[0].numel() == 0:
        return [gradient.zero_() for gradient in _gradients_like(handle, inputs, vectors)]
    inputs = [packed(tensor) for tensor in inputs]
    gradients = [torch.empty_like(tensor) for tensor in inputs]
    matrix_of(handle).attend_backward(
        _describe(inputs, slope, dropout, seed, True),
        to_dlpack(packed(y)),
        to_dlpack(packed(saved)),
        to_dlpack(packed(y_gradient)),
        to_dlpack(gradients[0]),
        to_dlpack(gradients[1]),
        to_dlpack(gradients[2]),
        current_stream(y),
    )
    if vectors is None:
        return gradients
    return [gradients[0], reverse_scores(inputs[0], vectors, gradients)]


def _inputs_and_vectors(operands: list[Tensor]) -> tuple[list[Tensor], Tensor | None]:
    x, of_sources, of_targets = operands
    if of_sources.dim() == 2:
        return operands, None
    vectors = torch.cat([of_sources, of_targets])
    return [x, *compute_scores(x, vectors)], vectors


class _Attend(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        of_sources: Tensor,
        of_targets: Tensor,
        handle: Tensor,
        slope: float,
        dropout: float,
        seed: Tensor | None,
    ) -> Tensor:
        inputs, vectors = _inputs_and_vectors([x, of_sources, of_targets])
        y, saved = _attend(handle, inputs, slope, dropout, seed, True)
        ctx.handle, ctx.slope, ctx.dropout = handle, slope, dropout
        ctx.save_for_backward(*inputs, vectors, seed, y, saved)
        return y

    @staticmethod
    def backward(ctx: Any, y_gradient: Tensor) -> tuple[Tensor | None, ...]:
        # once_differentiable raises too late: autograd can go round it, and drop this term.
        if torch.is_grad_enabled():
            raise NotImplementedError("gat has no second derivative; use no create_graph=True")
        *inputs, vectors, seed, y, saved = ctx.saved_tensors
        x_gradient, *others = _attend_backward(
            ctx.handle, inputs, vectors, ctx.slope, ctx.dropout, seed, y, saved, y_gradient
        )
        source_gradient, target_gradient = others if vectors is None else others[0].chunk(2)
        return x_gradient, source_gradient, target_gradient, None, None, None, None


def _attend_by_groups(
    handle: Tensor, operands: list[Tensor], slope: float, dropout: float
) -> Tensor:
    if operands[0].shape[1] > MAX_HEADS:
        groups = zip(*(tensor.split(MAX_HEADS, dim=1) for tensor in operands), strict=True)
        return torch.cat([_attend_by_groups(handle, [*each], slope, dropout) for each in groups], 1)
    # Drawn on the device, so that each replay of a CUDA graph drops other edges.
    seed = torch.randint(2**62, (1,), device=operands[0].device) if dropout > 0 else None
    if not any(is_differentiated(tensor) for tensor in operands):
        return _attend(handle, _inputs_and_vectors(operands)[0], slope, dropout, seed, False)[0]
    y: Tensor = _Attend.apply(*operands, handle, slope, dropout, seed)  # type: ignore[no-untyped-call]
    return y


def _attend_in_fp32(graph: Plan, operands: list[Tensor], slope: float, dropout: float) -> Tensor:
    for name, value in (("negative_slope", slope), ("dropout", dropout)):
        if not 0 <= value <= 1:
            raise ValueError(f"{name} is {value}; use 0 to 1")
    operands = [tensor.float() for tensor in operands]
    return _attend_by_groups(graph.handle, operands, float(slope), float(dropout))


def gat_with_vectors(
    graph: Plan, x: Tensor, att_src: Tensor, att_dst: Tensor, negative_slope: float, dropout: float
) -> Tensor:
    """gat() of the scores (x * att_src).sum(-1) and (x * att_dst).sum(-1), as one autograd node.

    The result is in fp32.
    """
    for rows in (graph.sources, graph.targets):
        graph.check("x", x, 3, rows)
    shape = (1, *x.shape[1:])
    for name, vector in (("att_src", att_src), ("att_dst", att_dst)):
        if vector.shape != shape or vector.device != graph.device:
            raise ValueError(
                f"{name} has the shape {tuple(vector.shape)} on the device {vector.device}; "
                f"use {shape} on {graph.device}"
            )
    return _attend_in_fp32(graph, [x, att_src, att_dst], negative_slope, dropout)


def gat(
    graph: Plan,
    x: Tensor,
    source_scores: Tensor,
    target_scores: Tensor,
    negative_slope: float = 0.2,
    dropout: float = 0.0,
) -> Tensor:
    """Gives each target its sources' rows of `x`, weighted by attention. It computes in fp32.

    For each head, the weights of target t are the softmax, over its sources s, of
    leaky_relu(target_scores[t] + source_scores[s]). The plan's own weights are not used.

    Args:
        graph: The edges.
        x: sources x heads x channels.
        source_scores: sources x heads.
        target_scores: targets x heads.
        negative_slope: From 0 to 1.
        dropout: The chance that a weight is dropped after the softmax.

    Returns:
        targets x heads x channels, of the dtype of `x`.
    """
    check_is_plan(graph)
    graph.check("x", x, 3, graph.sources)
    for name, scores, rows in (
        ("source_scores", source_scores, graph.sources),
        ("target_scores", target_scores, graph.targets),
    ):
        graph.check(name, scores, 2, rows)
        if scores.shape[1] != x.shape[1]:
            raise ValueError(
                f"{name} has the shape {tuple(scores.shape)}, and x has {x.shape[1]} heads"
            )
    y = _attend_in_fp32(graph, [x, source_scores, target_scores], negative_slope, dropout)
    return y if x.dtype == torch.float32 else y.to(x.dtype)
