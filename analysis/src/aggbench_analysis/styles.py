"""Gives each series a colour and a marker that it keeps from one figure to the next."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

# Okabe and Ito's colour-blind-safe palette, less the yellow that vanishes on white.
BLACK = "#000000"
ORANGE = "#E69F00"
SKY = "#56B4E9"
GREEN = "#009E73"
BLUE = "#0072B2"
VERMILION = "#D55E00"
PURPLE = "#CC79A7"
GREY = "#808080"
# From Paul Tol's muted scheme, and darker than the blue for any eye.
INDIGO = "#332288"

#: The strategy of the rows that stand for whichever baseline was fastest.
BEST_BASELINE = "best baseline"

_COLOURS = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, BLACK, GREY)
_MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<", ">", "*", "p", "d")

Fill = Literal["full", "none", "left", "bottom"]
_OPEN_FILLS: tuple[Fill, ...] = ("none", "left", "bottom")


@dataclass(frozen=True)
class Style:
    colour: str
    marker: str
    fill: Fill = "full"


# A colour is a family of methods, and a marker tells its members apart. Legends follow this order.
_BUILT_IN = {
    "auto": Style(VERMILION, "*"),
    "packed-rows": Style(VERMILION, "o"),
    "row-streams": Style(VERMILION, "D"),
    "tensor-panels": Style(VERMILION, "P"),
    "warpgroup-panels": Style(VERMILION, "X"),
    "neighbor-pack": Style(ORANGE, "s"),
    "bin-pack": Style(ORANGE, "^"),
    "gnnpilot": Style(ORANGE, "o"),
    "neighbor-group": Style(GREEN, "D"),
    "locality": Style(GREEN, "v"),
    "adapter": Style(GREEN, "o"),
    "adapter-linear": Style(GREEN, "^"),
    "sparse-fetch": Style(GREEN, "s"),
    "redundancy-bypass": Style(GREEN, "X"),
    "gas": Style(SKY, "v"),
    "gar": Style(SKY, "s"),
    "fusegnn": Style(SKY, "o"),
    "heg": Style(BLUE, "s"),
    "tensor-cuda": Style(BLUE, "^"),
    "rt-gnn": Style(BLUE, "X"),
    "execution-path": Style(INDIGO, "D"),
    "sub-warp": Style(INDIGO, "v"),
    "gnnadvisor": Style(PURPLE, "P"),
    "ge-spmm": Style(PURPLE, "p"),
    "tc-gnn": Style(PURPLE, "<"),
    "hag": Style(PURPLE, "d"),
    "cusparse": Style(GREY, "P"),
    "cusparse-default": Style(GREY, "o"),
    "cusparse-csr1": Style(GREY, "s"),
    "cusparse-csr2": Style(GREY, "^"),
    "cusparse-csr3": Style(GREY, "v"),
    "cusparse-coo4": Style(GREY, "D"),
    BEST_BASELINE: Style(GREY, "h"),
    "row-parallel": Style(BLACK, "s"),
    "unfused": Style(BLACK, "X"),
    "cpu": Style(BLACK, "o"),
}


def colour_of(strategy: str) -> str:
    """The same in every figure and for every operation, whether or not the name is known here."""
    known = _BUILT_IN.get(strategy)
    return known.colour if known else _rotated_by_name(_COLOURS, strategy)[0]


def legend_rank(strategy: str) -> int:
    return list(_BUILT_IN).index(strategy) if strategy in _BUILT_IN else len(_BUILT_IN)


def assign_styles(strategy_of_series: Mapping[str, str]) -> dict[str, Style]:
    """A style for each series, in its strategy's colour and in the order given.

    A built-in strategy at its defaults has a fixed, filled marker. Any other series gets a hollow
    one that depends only on its name, unless another of that colour has taken it.
    """
    styles: dict[str, Style] = {}
    # A TF32 strategy is at its own precision, and so has the first claim on its filled marker.
    for series in sorted(strategy_of_series, key=lambda name: name.removesuffix(" (tf32)")):
        strategy = strategy_of_series[series]
        markers = _rotated_by_name(_MARKERS, series)
        candidates = [
            Style(colour_of(strategy), marker, fill) for fill in _OPEN_FILLS for marker in markers
        ]
        if strategy in _BUILT_IN and ":" not in series:
            candidates.insert(0, _BUILT_IN[strategy])
        taken = set(styles.values())
        styles[series] = next((style for style in candidates if style not in taken), candidates[0])
    return {series: styles[series] for series in strategy_of_series}


def _rotated_by_name(choices: tuple[str, ...], name: str) -> list[str]:
    # Python's own hash() changes from one process to the next.
    start = zlib.crc32(name.encode()) % len(choices)
    return [*choices[start:], *choices[:start]]
