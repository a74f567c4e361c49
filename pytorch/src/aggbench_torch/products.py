"""Y = A X."""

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
from aggbench_torch.plans import Plan, check_is_plan


def _product_like(handle: Tensor, x: Tensor, rows: int, transposed: bool) -> Tensor:
    return x.new_empty((rows, x.shape[1]))


@opaque(_product_like)
def _multiply(handle: Tensor, x: Tensor, rows: int, transposed: bool) -> Tensor:
    y = _product_like(handle, x, rows, transposed)
    if rows == 0 or x.numel() == 0:
        return y.zero_()
    matrix, x = matrix_of(handle), packed(x)
    with_room(lambda: matrix.multiply(to_dlpack(x), to_dlpack(y), transposed, current_stream(x)))
    return y


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, handle: Tensor, x: Tensor, rows: int, transposed: bool) -> Tensor:
        # Hooks may copy a saved tensor, and a copy of a handle would not keep its matrix alive.
        ctx.handle, ctx.cols, ctx.transposed = handle, x.shape[0], transposed
        return _multiply(handle, x, rows, transposed)

    @staticmethod
    def backward(ctx: Any, y_gradient: Tensor) -> tuple[None, Tensor, None, None]:
        return None, _product(ctx.handle, y_gradient, ctx.cols, not ctx.transposed), None, None


def _product(handle: Tensor, x: Tensor, rows: int, transposed: bool) -> Tensor:
    if not is_differentiated(x):
        return _multiply(handle, x, rows, transposed)
    y: Tensor = _Product.apply(handle, x, rows, transposed)  # type: ignore[no-untyped-call]
    return y


def spmm(graph: Plan, x: Tensor) -> Tensor:
    """Gives each target the weighted sum of its sources' rows of `x`, summed in fp32.

    `x` is sources x width, and the result is targets x width, of the same dtype.
    """
    check_is_plan(graph)
    graph.check("x", x, 2, graph.sources)
    return _product(graph.handle, x, graph.targets, False)
