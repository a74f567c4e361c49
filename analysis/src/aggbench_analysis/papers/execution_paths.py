"""Execution path preparing: Xu et al., TPDS 2022."""

from dataclasses import replace
from functools import partial

from aggbench_analysis.charts import Dots, HeatMap, Lines
from aggbench_analysis.claims import Claim
from aggbench_analysis.figures import FigureSpec
from aggbench_analysis.papers.paper import Paper
from aggbench_analysis.quantities import PEAK_MEMORY, SPEEDUP, TIME, Quantity, percent, ratio, swept
from aggbench_analysis.selection import Selection

_LAYER, _TRAINING = "op_settings.layer", "op_settings.train_percent"
_TWO_LAYERS = "op_settings.layers == 2"
_TRAINING_NODES = swept("training nodes, %", _TRAINING, log=False)
_OVER_GNNADVISOR = ratio("speedup over gnnadvisor", "over.time_us / time_us")
_KERNELS = {
    pattern: label
    for kernel in ("gnnadvisor", "sub-warp", "auto", "cusparse-csr3")
    for pattern, label in ((kernel, kernel), (f"execution-path:on={kernel}", f"path + {kernel}"))
}

_backward = partial(Selection, op="spmm-backward", prefer={"width": 16})
_BOTH_LAYERS = _backward(["execution-path"], where=_TWO_LAYERS, over="gnnadvisor", summed=_LAYER)
_STEP = Selection(
    {"execution-path:reorder=0": "execution-path"},
    op="gcn-step",
    where=_TWO_LAYERS,
    over="gnnadvisor:reorder=0",
    prefer={"width": 16},
)

_FIGURES = (
    FigureSpec(
        "total",
        "backward aggregation of both layers together",
        _BOTH_LAYERS,
        Dots([_OVER_GNNADVISOR], panels=_TRAINING),
        note="Clearing the output is timed, which it is not in the authors' code.",
    ),
    FigureSpec(
        "fraction",
        "each layer against the training fraction",
        _backward(["execution-path"], where=_TWO_LAYERS, over="gnnadvisor", also=_LAYER),
        Lines(
            [_TRAINING_NODES],
            [_OVER_GNNADVISOR],
            "graph_label",
            most_panels=9,
        ),
        note="Layer 2 is next to the loss.",
    ),
    FigureSpec(
        "efficiency",
        "warp efficiency and memory against the training fraction",
        _backward(["gnnadvisor", "execution-path"], where=_TWO_LAYERS, least_series=2),
        Lines(
            [_TRAINING_NODES],
            [percent("active lanes of a warp", "100 * counters.active_lanes / 32"), PEAK_MEMORY],
            "graph_label",
        ),
    ),
    FigureSpec(
        "depth",
        "how soon a path becomes the whole graph",
        _backward(["execution-path"], where="op_settings.layers > 2", over="gnnadvisor"),
        Lines(
            [swept("layer, from the input", _LAYER, log=False)],
            [percent("nonzeros on the path", "100 * work.path_share"), _OVER_GNNADVISOR],
            "graph_label",
            most_panels=4,
        ),
    ),
    FigureSpec(
        "causes",
        "fewer edges apart from a better kernel",
        _backward(_KERNELS, prefer={"width": 128}, least_series=3, also=_LAYER),
        HeatMap(SPEEDUP),
        note="The baseline is the best cuSPARSE algorithm on the whole graph.",
    ),
    FigureSpec(
        "group-size",
        "time against the size of a group",
        _backward({r"execution-path:size=\d+": "execution-path"}, also=_LAYER),
        Lines([swept("nonzeros of a group", "parameters.size")], [TIME], "graph_label"),
    ),
    FigureSpec(
        "policy",
        "the ways to choose the size of a group",
        _backward(
            {
                "execution-path:policy=0": "policy=0: always 32",
                "execution-path:policy=1": "policy=1: the published regression",
                "execution-path:policy=2": "policy=2: a search",
                "execution-path:policy=3": "policy=3: refitted on an H100",
                r"execution-path:(policy=\d+)": r"\1",
            },
            least_series=2,
        ),
        Dots([SPEEDUP], panels=_LAYER),
    ),
    FigureSpec(
        "cost",
        "what a path costs",
        _backward(["execution-path"], where=_TWO_LAYERS, also=_LAYER),
        Dots(
            [
                Quantity("time to build the path, ms", "work.path_ms"),
                Quantity("runs to repay the plan", "runs_to_repay_plan", least=1),
            ]
        ),
        note="Only a case that beats the best cuSPARSE algorithm is ever repaid. A plan that "
        "is cheaper than cuSPARSE's is drawn at 1.",
    ),
    FigureSpec(
        "training",
        "a whole training step",
        _STEP,
        Dots([_OVER_GNNADVISOR], panels=_TRAINING),
    ),
    FigureSpec(
        "training-depth",
        "a whole training step against the depth",
        replace(_STEP, where=""),
        Lines(
            [swept("layers", "op_settings.layers", log=False)], [_OVER_GNNADVISOR], "graph_label"
        ),
    ),
)

_CLAIMS = (
    Claim(
        "Backward aggregation up to 5.68x on a P100 and 6.57x on a V100S",
        "The authors' code trains a two-layer GCN of hidden width 16 on ten graphs, with 10% to "
        "80% of the nodes in the training set, beside GNNAdvisor",
        _BOTH_LAYERS,
        {"gnnadvisor": "GNNAdvisor"},
        "Both layers are summed, at one width, and the range covers the training fractions too. "
        "We time the clearing, and our GNNAdvisor has native atomics.",
        spans=[_TRAINING],
    ),
    Claim(
        "Training 1.05x to 1.37x, in the first preprint",
        "The same model and graphs, with the paths built beforehand",
        _STEP,
        {_STEP.over: "GNNAdvisor"},
        "A training step that transforms before it aggregates, as the authors' does. The best "
        "baseline may take the cheaper order.",
        spans=[_TRAINING],
    ),
)

PAPER = Paper("execution-paths", "Xu et al.", text_was_read=False, figures=_FIGURES, claims=_CLAIMS)
