"""GNNPilot: Hu et al., TACO 2025."""

from aggbench_analysis.charts import Dots, HeatMap, Lines, Scatter
from aggbench_analysis.claims import Claim
from aggbench_analysis.figures import FigureSpec
from aggbench_analysis.papers.paper import Paper
from aggbench_analysis.quantities import (
    L2_HIT_RATE,
    MEAN_DEGREE,
    SPEEDUP,
    Quantity,
    ratio,
    swept,
)
from aggbench_analysis.selection import Selection

_SUMS = {"width": 32, "weights": "sum"}
_KERNELS = {
    "cusparse-default": "cuSPARSE's default algorithm",
    "ge-spmm": "GE-SpMM",
    "gnnadvisor": "GNNAdvisor",
    "neighbor-group": "neighbor grouping",
}
_SETTING = (
    "RTX 3080 Ti and A100, by a second-hand account; the authors' code runs eight graphs from OGB "
    "and Reddit"
)
_VALUES = "Ours reads edge values and times its clearing, and the authors' code does neither."

_FIGURES = (
    FigureSpec(
        "overall",
        "both packings against earlier kernels",
        Selection(["neighbor-pack", "bin-pack", *_KERNELS], prefer=_SUMS, least_series=2),
        Dots([SPEEDUP]),
    ),
    FigureSpec(
        "packing-by-degree",
        "where bin packing overtakes neighbor packing",
        Selection(["bin-pack"], prefer=_SUMS, over="neighbor-pack"),
        Scatter(
            [Quantity(MEAN_DEGREE.label, MEAN_DEGREE.expression, reference=100)],
            [ratio("speedup over neighbor-pack", "over.time_us / time_us")],
        ),
        note="A point is a graph. The authors choose bin packing above a mean degree of 100.",
    ),
    FigureSpec(
        "balance",
        "how evenly packs and groups are loaded",
        Selection(["neighbor-pack", "neighbor-group"], prefer=_SUMS, least_series=2),
        Dots(
            [
                ratio("longest task over the mean", "work.load_imbalance"),
                Quantity("tasks", "work.tasks"),
            ]
        ),
        note="Grouping only splits long rows, and packing also joins short ones.",
    ),
    FigureSpec(
        "capacity",
        "speedup against the capacity of a pack",
        Selection({r"(neighbor-pack:alpha=\d+),capacity=\d+": r"\1"}, prefer=_SUMS),
        Lines([swept("capacity of a pack", "parameters.capacity")], [SPEEDUP], "graph_label"),
    ),
    FigureSpec(
        "bins",
        "speedup and L2 hit rate against bins and waves",
        Selection({r"bin-pack:.*(bin_width=\d+),.*wave_bins=\d+": r"bin-pack:\1"}, prefer=_SUMS),
        Lines(
            [swept("bins of a wave", "parameters.wave_bins")], [SPEEDUP, L2_HIT_RATE], "graph_label"
        ),
    ),
    FigureSpec(
        "tuning",
        "tuning on a sample against exhaustive search",
        Selection(["(neighbor|bin)-pack:tune=(sample|exhaustive)"], least_series=2),
        Dots([Quantity("tuning time, ms", "work.tuning_ms"), SPEEDUP]),
        note="The authors' code has no sampling, so the rule is ours. Small graphs get no sample.",
    ),
    FigureSpec(
        "operators",
        "the hand-written packed operators",
        Selection(["neighbor-pack", "adapter-linear"], op="gat|sddmm", prefer=_SUMS),
        Dots([SPEEDUP]),
        note="The baseline of SDDMM is cuSPARSE, and that of GAT the unfused pipeline on it.",
        each=["op"],
    ),
    FigureSpec(
        "fusion",
        "generated layers at each level of row-panel fusion",
        Selection(
            [r"gnnpilot:level=\d,tune=sample", "auto"], op="expr", prefer=_SUMS, least_series=2
        ),
        Dots([SPEEDUP]),
        note="The baseline is the unfused level. Each level has its own best mappings.",
        each=["op_settings"],
    ),
    FigureSpec(
        "mappings",
        "the mappings of each kind of operator, unfused",
        Selection(
            {r"gnnpilot:(gather=\d),level=0,(scatter=\d,wide=\d)": r"\1,\2"},
            op="expr",
            prefer=_SUMS,
        ),
        HeatMap(SPEEDUP),
        note="The baseline has the mappings that the tuner chose.",
    ),
    FigureSpec(
        "inference",
        "the forward pass of a whole model",
        Selection(
            ["neighbor-pack", "bin-pack", "gnnadvisor", "ge-spmm"],
            op="(gcn|gin)-inference",
            prefer=_SUMS,
            least_series=2,
        ),
        Dots([SPEEDUP]),
        note="The baseline is the same model on the best cuSPARSE algorithm.",
        each=["op"],
    ),
)

_CLAIMS = (
    Claim(
        "Neighbor packing speeds up gathers on sparser graphs. The abstract gives no figure",
        _SETTING,
        Selection(["neighbor-pack"], where="graph_mean_degree <= 100", prefer=_SUMS),
        _KERNELS,
        f"Graphs of mean degree up to 100. {_VALUES}",
    ),
    Claim(
        "Bin packing speeds up gathers on denser graphs. The abstract gives no figure",
        _SETTING,
        Selection(["bin-pack"], where="graph_mean_degree > 100", prefer=_SUMS),
        _KERNELS,
        f"Graphs of mean degree over 100. {_VALUES}",
    ),
    Claim(
        "Row-panel fusion speeds up layers of several operators. The abstract gives no figure",
        _SETTING,
        Selection([r"gnnpilot:level=[12],tune=sample"], op="expr", prefer=_SUMS),
        {"unfused": "the same generator without fusion"},
        "The paper compares with other systems. Our baseline is its own unfused level, tuned.",
    ),
)

PAPER = Paper("gnnpilot", "GNNPilot", text_was_read=False, figures=_FIGURES, claims=_CLAIMS)
