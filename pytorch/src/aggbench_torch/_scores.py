"""The attention scores of nodes that are both sources and targets, and their gradients.

`x` is nodes x heads x channels, and `vectors` is 2 x heads x channels: the sources', then the
targets'. A score is one head's dot product of a node's row with a vector. All are in fp32.
"""

from torch import Tensor

from aggbench_torch import _native
from aggbench_torch._bridge import current_stream, opaque, packed, to_dlpack


def _scores_like(x: Tensor, vectors: Tensor) -> tuple[Tensor, Tensor]:
    nodes, heads, _ = x.shape
    return x.new_empty((nodes, heads)), x.new_empty((nodes, heads))


@opaque(_scores_like)
def compute_scores(x: Tensor, vectors: Tensor) -> tuple[Tensor, Tensor]:
    scores = _scores_like(x, vectors)
    capsules = map(to_dlpack, (packed(x), packed(vectors), *scores))
    _native.compute_scores(current_stream(x), *capsules)
    return scores


def reverse_scores(x: Tensor, vectors: Tensor, gradients: list[Tensor]) -> Tensor:
    """The gradient of `vectors`, from those of x and of the two scores. It also adds to that of x.

    `x` and `gradients` must be packed.
    """
    parts = x.new_empty((_native.column_parts(x.shape[0]), *vectors.shape))
    capsules = map(to_dlpack, (x, packed(vectors), *gradients, parts))
    _native.reverse_scores(current_stream(x), *capsules)
    return parts.sum(0)
