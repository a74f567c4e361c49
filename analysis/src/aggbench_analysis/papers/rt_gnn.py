"""RT-GNN: Yan et al., TACO 2024."""

from aggbench_analysis.charts import Dots, Lines, Scatter, Stacks
from aggbench_analysis.claims import Claim
from aggbench_analysis.figures import FigureSpec
from aggbench_analysis.papers.paper import Paper
from aggbench_analysis.quantities import ERROR, SPEEDUP, TIME, Quantity, percent, swept
from aggbench_analysis.selection import BEST, Selection

_SUMS = {"width": 128, "weights": "sum"}
_LEFT = [
    percent(f"{work} left", f"100 * work.{work} / (work.{work} + work.{work}_saved)")
    for work in ("additions", "reads")
]
_CUDA_SHARE = Quantity(
    "tiles on CUDA cores",
    "100 * parameters.cuda_tiles / (parameters.cuda_tiles + parameters.tensor_tiles)",
    unit="%",
    log=False,
    swept=True,
)
_DENSITIES = {
    f"{low} to {low + 10}% full": f"work.tiles_density_{low}_{low + 10}"
    for low in range(0, 100, 10)
}
_OVERALL = "3.1x on average over DGL, HAG, GNNAdvisor and TC-GNN"
_SETTING = "The authors' code trains a two-layer GCN of width 128 on a V100, with FP16 Tensor Cores"

_FIGURES = (
    FigureSpec(
        "search",
        "HEG's search against HAG's",
        Selection(["heg", "hag"], prefer=_SUMS, least_series=2),
        Dots([Quantity("search time, ms", "work.search_ms"), _LEFT[0]]),
        note="HEG searches on the GPU. HAG searches on the host, and stops at its budget of time "
        "or of virtual nodes.",
    ),
    FigureSpec(
        "rounds",
        "the work left after each round of HEG's search",
        Selection({r"heg:rounds=\d+": "heg"}, prefer=_SUMS),
        Lines([swept("rounds", "parameters.rounds", log=False)], _LEFT, panels="graph_label"),
    ),
    FigureSpec(
        "parts",
        "the work left when HEG searches parts apart",
        Selection({r"heg:parts=\d+": "heg"}, prefer=_SUMS),
        Lines([swept("parts", "parameters.parts")], _LEFT, panels="graph_label"),
        note="Parts are ranges of ids, where the authors use METIS.",
    ),
    FigureSpec(
        "aggregation",
        "aggregation with and without shared sums",
        Selection(["packed-rows", "heg", "hag"], prefer=_SUMS, least_series=2),
        Dots([SPEEDUP]),
        note="Both run on packed-rows, and their times include the virtual nodes' passes.",
    ),
    FigureSpec(
        "tile-density",
        "tile density, with and without the column sort",
        Selection(["tensor-cuda:sort=[01]"], prefer=_SUMS),
        Stacks("share of the tiles", _DENSITIES, shares=True, ordered=True),
    ),
    FigureSpec(
        "split",
        "from all tiles on Tensor Cores to all on CUDA cores",
        Selection({r"tensor-cuda:cuda_tiles=\d+,tensor_tiles=\d+": "tensor-cuda"}, prefer=_SUMS),
        Lines([_CUDA_SHARE], [SPEEDUP], panels="graph_label"),
        note="The authors' code fixes the share at 25%.",
    ),
    FigureSpec(
        "overall",
        "against TC-GNN and GNNAdvisor",
        Selection(["rt-gnn", "tensor-cuda", "tc-gnn", "gnnadvisor"], prefer=_SUMS, least_series=2),
        Dots([SPEEDUP]),
    ),
    FigureSpec(
        "error",
        "error against time, at each precision",
        Selection(["rt-gnn", "tensor-cuda", BEST], prefer=_SUMS, also="precision"),
        Scatter([TIME], [ERROR], panels="graph_label", most_panels=2),
    ),
    FigureSpec(
        "training",
        "a training step",
        Selection(
            ["rt-gnn", "tensor-cuda", "heg", "hag", "tc-gnn", "gnnadvisor"],
            op="(gcn|gin)-step",
            least_series=3,
        ),
        Dots([SPEEDUP]),
        each=["op"],
    ),
)

_CLAIMS = (
    Claim(
        "HEG eliminates redundancy 19.3x faster than HAG, and 72x on ogbn-arxiv",
        "The authors' code searches on the CPU",
        Selection(["heg"], prefer=_SUMS),
        {"hag": "HAG"},
        "We read the claim as search time, which is the gain here; what is left is aggregation "
        "time. Our HEG searches on the GPU, and our HAG on the host within a budget.",
        gain="over.work.search_ms / work.search_ms",
    ),
    Claim(
        _OVERALL,
        _SETTING,
        Selection(["rt-gnn"], op="gcn-step"),
        {"gnnadvisor": "GNNAdvisor", "tc-gnn": "TC-GNN", "hag": "HAG"},
        "A training step, with TF32 tiles and with the virtual nodes summed in every layer. The "
        "best baseline stands in for DGL.",
    ),
    Claim(
        f"{_OVERALL}: the aggregation's part",
        _SETTING,
        Selection(["rt-gnn"], prefer=_SUMS),
        {
            "cusparse-default": "cuSPARSE's default algorithm",
            "hag": "HAG",
            "gnnadvisor": "GNNAdvisor",
            "tc-gnn": "TC-GNN",
        },
        "This row is the aggregation alone, at TF32, with the virtual nodes summed in every run. "
        "cuSPARSE stands in for DGL, and our HAG runs on packed-rows.",
    ),
)

PAPER = Paper("rt-gnn", "RT-GNN", text_was_read=False, figures=_FIGURES, claims=_CLAIMS)
