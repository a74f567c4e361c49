"""Understanding and bridging the gaps: Huang et al., PPoPP 2021."""

from aggbench_analysis.charts import Dots, Lines
from aggbench_analysis.claims import Claim
from aggbench_analysis.figures import FigureSpec
from aggbench_analysis.papers.paper import Paper
from aggbench_analysis.quantities import (
    FLOPS,
    L2_HIT_RATE,
    SPEEDUP,
    TIME,
    Quantity,
    percent,
    ratio,
    swept,
)
from aggbench_analysis.selection import BEST, Selection

_WIDTH_32 = {"width": 32}
_FUSED = r"(neighbor-group|adapter|adapter-linear)(:size=\d+)?"
_BASE_AND_GROUPS = {
    "neighbor-group:size=0,warps=2": "Base: neighbor-group:size=0",
    "neighbor-group:size=16,warps=2": "NG: neighbor-group:size=16",
    "neighbor-group": "neighbor-group",
}
_SCHEDULED = "locality(:size=16,warps=16)?"
_THREE_LAYERS = "op_settings.layers == 3"
_SETTING = (
    "A three-layer forward pass at widths 128, 64 and 32; V100; eight graphs from OGB and Reddit; "
    "DGL 0.4.3, which calls cuSPARSE"
)

_FIGURES = (
    FigureSpec(
        "locality",
        "L2 hit rate with grouping and scheduling",
        Selection(
            {
                BEST: r"\g<0>",
                "neighbor-group:size=0,warps=16": "Base: neighbor-group:size=0",
                "neighbor-group:size=16,warps=16": "NG: neighbor-group:size=16",
                "locality:size=0,warps=16": "LAS: locality:size=0",
                "locality:size=16,warps=16": "NG + LAS: locality:size=16",
            },
            prefer=_WIDTH_32,
        ),
        Dots([L2_HIT_RATE, SPEEDUP]),
        note="After Figures 3 and 9. The paper's V100 has 6 MB of L2.",
    ),
    FigureSpec(
        "balance",
        "actual against perfectly balanced time",
        Selection(_BASE_AND_GROUPS, prefer=_WIDTH_32),
        Dots([ratio("actual over balanced time", "work.actual_us / work.balanced_us"), TIME]),
        note="After Figure 8. Balanced is the blocks' summed times, over the blocks that the GPU "
        "holds at once.",
    ),
    FigureSpec(
        "idle-time",
        "the share of time with an under-filled GPU",
        Selection(_BASE_AND_GROUPS, prefer=_WIDTH_32),
        Dots(
            [
                percent(f"time under {level}% full", f"100 * work.share_under_{level}_percent")
                for level in (100, 50, 10)
            ]
        ),
        note="After Table 4, which is of DGL's GAT.",
    ),
    FigureSpec(
        "group-size",
        "speedup against the size of a group",
        Selection({r"neighbor-group:size=\d+": "neighbor-group"}, prefer=_WIDTH_32),
        Lines([swept("nonzeros of a group", "parameters.size")], [SPEEDUP], panels="graph_label"),
        note="After Section 4.4.",
    ),
    FigureSpec(
        "schedule",
        "what locality-aware scheduling costs and buys",
        Selection([_SCHEDULED], prefer=_WIDTH_32),
        Dots(
            [
                Quantity("runs that take as long as the order", "1000 * work.order_ms / time_us"),
                SPEEDUP,
            ]
        ),
        note="After Section 4.4, where the order costs about 600 passes of a three-layer GCN.",
    ),
    FigureSpec(
        "width",
        "throughput against width, fixed and tuned",
        Selection(
            ["neighbor-group", "neighbor-group:tune=exhaustive", BEST], graphs="ogbl_ddi|ogbn-arxiv"
        ),
        Lines(
            [swept("width, features", "width", log=False)],
            [Quantity("GFLOP/s", f"{FLOPS} / time_us / 1000", log=False)],
            panels="graph_label",
        ),
        note="After Figures 4 and 12.",
    ),
    FigureSpec(
        "same-order",
        "the MinHash order, when cuSPARSE gets it too",
        Selection(
            ["neighbor-group", BEST],
            where="(order == 'given') | (order == 'minhash')",
            varies="order",
        ),
        Dots([TIME], panels="order"),
        note="Not in the paper, whose baselines keep the given order.",
    ),
    FigureSpec(
        "gat",
        "GAT with the adapter and the linear property",
        Selection([_FUSED], op="gat", prefer=_WIDTH_32, least_series=2),
        Dots([SPEEDUP]),
        note="After Figure 10a and Table 6. Base is neighbor-group, size=0 leaves rows whole, and "
        "the baseline is the unfused pipeline on cuSPARSE.",
    ),
    FigureSpec(
        "gcn-layer",
        "aggregate and transform, apart and fused",
        Selection([_FUSED], op="gcn-layer", prefer=_WIDTH_32),
        Dots([SPEEDUP]),
        note="After Figure 10b. Base is neighbor-group, and the baseline is cuSPARSE and cuBLAS.",
    ),
    FigureSpec(
        "sage-lstm",
        "SAGE-LSTM with sparse fetching and redundancy bypassing",
        Selection(["sparse-fetch", "redundancy-bypass"], op="sage-lstm", prefer=_WIDTH_32),
        Dots([SPEEDUP]),
        note="After Figure 11. The baseline is the paper's Base, which copies the sampled rows.",
    ),
    FigureSpec(
        "inference",
        "the forward pass of a whole model",
        Selection(
            ["neighbor-group", "locality", "adapter-linear"],
            op="(gcn|gat)-inference",
            where=_THREE_LAYERS,
        ),
        Dots([SPEEDUP]),
        note="After Figure 7. The baseline is the same model on the best cuSPARSE algorithm.",
        each=["op"],
    ),
)

_CLAIMS = (
    *(
        Claim(
            text,
            _SETTING,
            Selection([method], op=f"{model}-inference", where=_THREE_LAYERS),
            {BEST: "the same model on cuSPARSE"},
            "The forward pass, with both hidden layers equally wide. Our baseline stands in for "
            "DGL, with none of its overhead, and is also the best one.",
        )
        for text, model, method in (
            ("GCN 1.81x over DGL", "gcn", "locality"),
            ("GAT 15.5x over DGL", "gat", "adapter-linear"),
        )
    ),
    Claim(
        "GCN 1.81x over DGL: the aggregation's part",
        _SETTING,
        Selection([_SCHEDULED], prefer=_WIDTH_32),
        {"cusparse-default": "cuSPARSE's default algorithm"},
        "This row is the aggregation alone, and today's cuSPARSE stands in for DGL. Our locality "
        "schedules rows and does not relabel them.",
    ),
    Claim(
        "GAT 15.5x over DGL: the attention's part",
        f"{_SETTING}, and takes seven kernels for attention",
        Selection(["adapter-linear"], op="gat", prefer=_WIDTH_32),
        {"unfused": "the unfused pipeline"},
        "One layer's attention and aggregation, with the row maximum that the authors' code omits. "
        "Our unfused pipeline runs on today's cuSPARSE, and is also the best baseline.",
    ),
    Claim(
        "SAGE-LSTM 1.37x",
        "One layer of width 32, on 16 sampled neighbours; the baseline is the authors' own",
        Selection(["redundancy-bypass"], op="sage-lstm", prefer=_WIDTH_32),
        {"unfused": "copying the sampled rows"},
        "Both sides run on cuBLAS. cuSPARSE has no such operation.",
    ),
)

PAPER = Paper("gaps", "Huang et al.", text_was_read=True, figures=_FIGURES, claims=_CLAIMS)
