"""fuseGNN: Chen et al., ICCAD 2020."""

from aggbench_analysis.charts import Dots, Lines, Stacks
from aggbench_analysis.claims import Claim
from aggbench_analysis.figures import FigureSpec
from aggbench_analysis.papers.paper import Paper
from aggbench_analysis.quantities import (
    DRAM_BYTES,
    DRAM_TRAFFIC,
    L2_TRAFFIC,
    MICROSECONDS,
    PEAK_MEMORY,
    SPEEDUP,
    TIME,
    WIDTH,
    Quantity,
    swept,
)
from aggbench_analysis.selection import BEST, Selection

_DEGREE = swept("mean degree", "graph_mean_degree")
_ONE_EDGE_COUNT = "graph_nonzeros == 4194304"
_GAS = "gas(:shuffle=[01])?"
_WITH_PROCESSING = Quantity(
    "graph processing + one run, ms", "work.graph_processing_ms + time_us / 1000"
)
_FORMS = {f"{form}:reorder=0": form for form in ("unfused", "gas", "gar")}
_DATA_SET = [
    f"op_settings.{name}" for name in ("features", "classes", "dropout_percent", "train_percent")
]
_PHASES = {
    phase.replace("_", " "): f"work.{phase}_us"
    for phase in ("combination", "forward_aggregation", "backward_aggregation", "loss", "update")
}
_SETTING = (
    "Training GCN and GAT; the authors' code runs Cora, CiteSeer, PubMed and Reddit beside PyTorch "
    "Geometric"
)

_FIGURES = (
    FigureSpec(
        "crossover",
        "where GAR overtakes GAS",
        Selection(["unfused", _GAS, "gar", BEST], graphs="uniform:.*", where=_ONE_EDGE_COUNT),
        Lines([_DEGREE], [TIME], panels="width"),
        note="Synthetic uniform graphs of 4,194,304 edges.",
    ),
    FigureSpec(
        "crossover-with-processing",
        "the crossover when the graph is used once",
        Selection([_GAS, "gar"], graphs="uniform:.*", where=_ONE_EDGE_COUNT),
        Lines([_DEGREE], [_WITH_PROCESSING], panels="width"),
        note="Synthetic uniform graphs of 4,194,304 edges, from an unsorted edge list. GAR sorts "
        "it twice, and GAS not at all.",
    ),
    FigureSpec(
        "aggregation",
        "fused against unfused aggregation",
        Selection(["unfused", "gas", "gar", "fusegnn"], least_series=2),
        Dots([SPEEDUP]),
    ),
    FigureSpec(
        "memory",
        "the memory that messages take",
        Selection(["unfused", "gas", "gar", BEST], graphs="(?!uniform:).*", least_series=2),
        Dots([PEAK_MEMORY]),
        note="Beside the matrix, X and Y. Less than 1 kB is drawn at 1 kB.",
    ),
    FigureSpec(
        "traffic",
        "the memory traffic and launches that fusion saves",
        Selection(["unfused", "gas", "gar", BEST], least_series=2),
        Dots([DRAM_TRAFFIC, L2_TRAFFIC, Quantity("launches", "counters.launches", log=False)]),
    ),
    FigureSpec(
        "width",
        "the narrow and the wide mappings",
        Selection(["gas", "gar"], graphs="pubmed|ogbl_ddi"),
        Lines([WIDTH], [SPEEDUP], panels="graph_label"),
        note="GAR changes its mapping above 128 features, and GAS above 256.",
    ),
    FigureSpec(
        "gat",
        "fused GAT, forward and backward",
        Selection(["gas", "gar", BEST], op="gat-backward"),
        # The baseline's peak is that of timing cuSPARSE's algorithms, and not of its tensors.
        Dots([SPEEDUP, Quantity("memory that the plan holds, MB", "plan_bytes / 1e6")]),
        note="The baseline is the unfused pipeline, on cuSPARSE. It has a kernel for the gradient "
        "of X and one for that of the weights, which GAS and GAR fuse.",
    ),
    FigureSpec(
        "training",
        "a training step",
        Selection(_FORMS, op="(gcn|gat)-step", by_graph=_DATA_SET, least_series=2),
        Dots([SPEEDUP], panels="width"),
        note="Each graph has its data set's features and classes, and the width is the hidden one.",
        each=["op"],
    ),
    FigureSpec(
        "phases",
        "a training step by phase",
        Selection(
            {**_FORMS, BEST: r"\g<0>"}, op="gcn-step", by_graph=_DATA_SET, prefer={"width": 16}
        ),
        Stacks(f"time, {MICROSECONDS}", _PHASES),
        note="Each graph has its data set's features and classes.",
    ),
)

_CLAIMS = (
    *(
        Claim(
            f"Up to 5.3x end to end: {model.upper()}",
            _SETTING,
            Selection(
                ["ga[sr]:reorder=0"],
                op=f"{model}-step",
                by_graph=_DATA_SET,
                prefer={"width": width},
            ),
            {"unfused:reorder=0": "unfused message passing", "pyg-edge-index": "PyTorch Geometric"},
            "A training step. Our unfused model is replayed as a CUDA graph, as the fused one is, "
            "so neither pays a framework's overhead.",
        )
        for model, width in (("gcn", 16), ("gat", 64))
    ),
    Claim(
        "Up to 5.3x end to end: the aggregation's part",
        _SETTING,
        Selection(["fusegnn"]),
        {"unfused": "unfused message passing"},
        "This row is the aggregation alone. Our unfused baseline has a framework's three kernels, "
        "and none of its overhead.",
    ),
    Claim(
        "Orders of magnitude less DRAM traffic on large graphs",
        _SETTING,
        Selection(["gar"]),
        {"unfused": "unfused message passing"},
        "The gain is in DRAM bytes, and what is left is in time. Much of X stays in today's L2.",
        gain=f"(over.counters.dram_read_bytes + over.counters.dram_write_bytes) / {DRAM_BYTES}",
    ),
)

PAPER = Paper("fusegnn", "fuseGNN", text_was_read=False, figures=_FIGURES, claims=_CLAIMS)
