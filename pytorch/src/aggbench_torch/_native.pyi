import enum
from typing import TypeAlias

_Capsule: TypeAlias = object

MAX_INDEX: int
MAX_HEADS: int
MAX_WIDTH: int
SAVED_FLOATS_OF_HEAD: int

class Weights(enum.Enum):
    gcn = 0
    sum = 1
    mean = 2
    edge = 3

class Attention:
    def __init__(
        self,
        x: _Capsule,
        source_scores: _Capsule,
        target_scores: _Capsule,
        negative_slope: float,
        dropout: float,
        seed: _Capsule | None,
        both_ways: bool,
        /,
    ) -> None: ...

class Matrix:
    def multiply(self, x: _Capsule, y: _Capsule, transposed: bool, stream: int, /) -> None: ...
    def attend(
        self, attention: Attention, y: _Capsule, saved: _Capsule, stream: int, /
    ) -> None: ...
    def attend_backward(
        self,
        attention: Attention,
        y: _Capsule,
        saved: _Capsule,
        y_gradient: _Capsule,
        x_gradient: _Capsule,
        source_gradient: _Capsule,
        target_gradient: _Capsule,
        stream: int,
        /,
    ) -> None: ...

def make_matrix(
    rows: int,
    cols: int,
    targets: _Capsule,
    sources: _Capsule,
    values: _Capsule | None,
    weights: Weights,
    once: bool,
    stream: int,
    /,
) -> Matrix: ...
def add_fingerprint(words: _Capsule, salt: int, total: _Capsule, stream: int, /) -> None: ...
def column_parts(rows: int, /) -> int: ...
def compute_scores(
    stream: int, x: _Capsule, vectors: _Capsule, source_scores: _Capsule, target_scores: _Capsule, /
) -> None: ...
def reverse_scores(
    stream: int,
    x: _Capsule,
    vectors: _Capsule,
    x_gradient: _Capsule,
    source_gradient: _Capsule,
    target_gradient: _Capsule,
    vector_parts: _Capsule,
    /,
) -> None: ...
