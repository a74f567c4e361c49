"""The suite's own figures: who wins where, what bounds each kernel, and what a plan costs."""

from aggbench_analysis.charts import HeatMap, Scatter, Stacks
from aggbench_analysis.figures import FigureSpec
from aggbench_analysis.quantities import (
    DRAM_BYTES,
    ERROR,
    FLOPS,
    MEAN_DEGREE,
    PLAN_TIME,
    SPEEDUP,
    THROUGHPUT,
    TIME,
    Quantity,
)
from aggbench_analysis.selection import BEST, DEFAULTS, Selection

_DRAM_INTENSITY = Quantity("FLOP for each byte of DRAM traffic", f"{FLOPS} / {DRAM_BYTES}")
_L2_INTENSITY = Quantity("FLOP for each byte read from L2", f"{FLOPS} / counters.l2_read_bytes")

_STALLS = {
    "global load": "long_scoreboard",
    "shared memory, shuffle": "short_scoreboard",
    "load and store queue": "lg_throttle",
    "shared-memory queue": "mio_throttle",
    "arithmetic pipe": "math_pipe_throttle",
    "barrier": "barrier",
    "memory fence": "membar",
    "fixed latency": "wait",
    "branch": "branch_resolving",
    "ready, not selected": "not_selected",
}
#: What a warp waits for, and the column that counts it.
STALL_COLUMNS = {cause: f"counters.stall_{name}_cycles" for cause, name in _STALLS.items()}

_SPMM_FIRST = {"op": "spmm"}

FIGURES = (
    FigureSpec(
        "heat-map",
        "Speedup by graph and strategy",
        Selection([DEFAULTS, "cusparse-default"], op=".*", prefer=_SPMM_FIRST, least_series=2),
        HeatMap(SPEEDUP),
        note="The baseline is the fastest correct one of each row. Parameters are the defaults.",
    ),
    FigureSpec(
        "roofline",
        "Roofline from measured traffic",
        Selection([DEFAULTS, BEST], where="counters.l2_read_bytes > 0"),
        Scatter(
            [_DRAM_INTENSITY, _L2_INTENSITY],
            [THROUGHPUT],
            leaders=6,
            roofs={
                _DRAM_INTENSITY: Quantity("DRAM: {:.2f} TB/s", "ceilings.copy_bytes_per_s / 1e9"),
                _L2_INTENSITY: Quantity("L2: {:.2f} TB/s", "ceilings.l2_gather_bytes_per_s / 1e9"),
            },
        ),
        note="A point is a graph. The lines are the measured speeds of a copy and of a gather from "
        "L2. FLOP are those of the plain product, two for each nonzero and feature.",
        counters="memory",
    ),
    FigureSpec(
        "drivers",
        "Speedup against degree, skew, reuse and the size of the features",
        Selection([DEFAULTS], over="tensor-panels"),
        Scatter(
            [
                MEAN_DEGREE,
                Quantity("skew: largest over mean degree", "graph_max_degree / graph_mean_degree"),
                Quantity("reuse in a panel of 64 rows", "over.work.panel_reuse"),
                Quantity(
                    "bytes of X over the size of L2",
                    "graph_columns * width * (2 + 2 * (precision == 'fp32')) / l2_bytes",
                    reference=1,
                ),
            ],
            [SPEEDUP],
            leaders=4,
        ),
        note="A point is a graph. Reuse is what tensor-panels finds on the community schedule, and "
        "is drawn where that strategy ran.",
    ),
    FigureSpec(
        "stalls",
        "What warps wait for",
        Selection([DEFAULTS, BEST], op=".*", prefer=_SPMM_FIRST),
        Stacks("share of the waiting cycles", STALL_COLUMNS, shares=True),
        counters="stalls",
    ),
    FigureSpec(
        "error-time",
        "Error against time",
        Selection([DEFAULTS, BEST], op=".*", prefer=_SPMM_FIRST, also="precision"),
        Scatter([TIME], [ERROR], "graph_label", most_panels=3, leaders=16),
        note="The error is the norm of the difference from an fp64 reference, over its norm.",
    ),
    FigureSpec(
        "plan-cost",
        "What a plan costs, and the runs that repay it",
        Selection([DEFAULTS], op=".*", prefer=_SPMM_FIRST),
        Scatter([PLAN_TIME], [Quantity("runs to repay the plan", "runs_to_repay_plan", least=1)]),
        note="A point is a graph on which the strategy beats the best baseline: elsewhere no "
        "number of runs repays it. A plan that is cheaper than the baseline's is drawn at 1.",
    ),
    FigureSpec(
        "ablation",
        "What each ingredient of auto buys",
        Selection(
            {
                "packed-rows": "balanced gathers from L2",
                "row-streams:community=0": "equal pieces, reuse in L1",
                "row-streams:community=1": "pieces + community schedule",
                "row-streams:staged_kb=176": "pieces + schedule + shared memory",
                "heg:on=row-streams": "pieces + schedule + shared sums",
                "tensor-panels:community=0": "Tensor Core panels",
                "tensor-panels:community=1": "panels + community schedule",
                "warpgroup-panels:community=0": "warpgroup panels",
                "warpgroup-panels:community=1": "warpgroup panels + schedule",
                "auto": "auto: the choice, and tuning",
            },
            least_series=3,
        ),
        HeatMap(SPEEDUP),
        note="The gathers are packed-rows, the pieces row-streams, and the panels tensor-panels "
        "and warpgroup-panels.",
        suite="ablation",
    ),
)
