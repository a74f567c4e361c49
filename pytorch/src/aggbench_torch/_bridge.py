"""How tensors, streams and matrices reach the native module, with or without torch.compile."""

import array
import itertools
import weakref
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.compiler import is_compiling

from aggbench_torch._native import Matrix

P = ParamSpec("P")
R = TypeVar("R")

_ALIGNMENT = 16

# Unlike Tensor.__dlpack__, it takes a tensor that requires a gradient, and waits for no stream.
to_dlpack: Callable[[Tensor], object] = torch.to_dlpack  # type: ignore[attr-defined]


def packed(tensor: Tensor) -> Tensor:
    """`tensor` itself if the kernels can read it in place, and otherwise a copy that they can."""
    tensor = tensor.contiguous()
    return tensor if tensor.data_ptr() % _ALIGNMENT == 0 else tensor.clone()


def current_stream(tensor: Tensor) -> int:
    # torch.cuda.current_stream builds an object, which would be a quarter of a call's overhead.
    return torch._C._cuda_getCurrentRawStream(tensor.get_device()) if tensor.is_cuda else 0


def is_differentiated(tensor: Tensor) -> bool:
    """In forward mode too, which autograd then refuses: a bare kernel would drop the tangent."""
    if tensor.requires_grad and torch.is_grad_enabled():
        return True
    return forward_ad.unpack_dual(tensor).tangent is not None


def with_room(call: Callable[[], R]) -> R:
    """Matrices and plans allocate outside PyTorch, whose cache may hold what memory is free."""
    try:
        return call()
    except MemoryError:
        torch.cuda.empty_cache()
        return call()


class _Ticket(array.array):  # type: ignore[type-arg]
    """The memory of a handle."""

    matrix: Matrix


_serials = itertools.count()
_tickets: weakref.WeakValueDictionary[float, _Ticket] = weakref.WeakValueDictionary()


def handle_of(matrix: Matrix) -> Tensor:
    """A tensor that names `matrix` and keeps it alive, since compiled code passes on only those."""
    ticket = _Ticket("q", [next(_serials)])
    ticket.matrix = matrix
    _tickets[ticket[0]] = ticket
    return torch.frombuffer(ticket, dtype=torch.int64)


def matrix_of(handle: Tensor) -> Matrix:
    return _tickets[handle.item()].matrix


def opaque(outputs_like: Callable[..., R]) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Makes a function one operator to torch.compile, with results shaped by `outputs_like`.

    Other callers get the function itself, and so save the dispatcher's time.
    """

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        # Inductor's own CUDA graphs would replay one matrix whatever the handle named.
        operator = torch.library.custom_op(
            f"aggbench::{function.__name__.lstrip('_')}",
            function,
            mutates_args=(),
            tags=(torch.Tag.cudagraph_unsafe,),
        )
        operator.register_fake(outputs_like)

        def call(*args: P.args, **kwargs: P.kwargs) -> R:
            if is_compiling():
                result: R = operator(*args, **kwargs)
                return result
            if torch.jit.is_tracing():  # type: ignore[attr-defined,no-untyped-call]
                raise NotImplementedError(
                    "torch.jit.trace cannot record aggbench's kernels; use torch.compile"
                )
            return function(*args, **kwargs)

        return call

    return decorate
