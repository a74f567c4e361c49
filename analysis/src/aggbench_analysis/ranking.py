"""The fastest strategy of each setting, and a sentence on what bounds it."""

from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd

from aggbench_analysis.cases import CASE, SETTING, labelled, latest
from aggbench_analysis.characterization import STALL_COLUMNS

# A kernel that gathers rarely passes 90% of a ceiling, so this much already sets its time.
_NEAR_A_CEILING = 0.6
_MOSTLY_LAUNCH = 0.4
_UNEVEN = 1.5
_TELLING_COUNTERS = (
    *(f"counters.{name}" for name in ("dram_read_bytes", "l2_read_bytes", "issue_active_pct")),
    *STALL_COLUMNS.values(),
)

_Case = Mapping[Hashable, Any]


def winners(cases: pd.DataFrame) -> pd.DataFrame:
    """The fastest correct case of each graph and setting of `load()`'s table.

    It adds `runner_up`, `runner_up_us` and `bound`, a sentence. That is about the case's newest run
    with counters, if it has one.
    """
    runs = labelled(cases)
    cases = latest(runs)
    timed = cases[cases["time_us"] > 0]
    position = timed.groupby(list(SETTING))["time_us"].rank(method="first")
    seconds = timed[position == 2].set_index(list(SETTING))[["variant", "time_us"]]
    seconds = seconds.rename(columns={"variant": "runner_up", "time_us": "runner_up_us"})
    best = timed[position == 1].join(seconds, on=list(SETTING))
    counted = runs[runs.filter(_TELLING_COUNTERS).notna().any(axis=1)]
    telling = best[list(CASE)].merge(latest(pd.concat([best, counted])), how="left")
    facts = telling.filter(regex=r"^(counters\.|missing_counters\.|ceilings\.|time_us$|floor_us$)")
    known = [
        {name: value for name, value in case.items() if pd.notna(value)}
        for case in facts.to_dict("records")
    ]
    return best.assign(bound=[describe_bound(case) for case in known])


def describe_bound(case: _Case) -> str:
    """From those columns of a timed case that have a value."""
    uses = _uses_of_ceilings(case)
    wait = _main_wait(case)
    if not uses:
        return f"No traffic was counted; {wait}." if wait else _describe_without_counters(case)
    limit = max(uses, key=lambda name: uses[name][0])
    share, evidence = uses[limit]
    if share >= _NEAR_A_CEILING:
        return f"Bound by {limit}: {evidence}."

    if (launch_us := case.get("ceilings.launch_us", 0)) >= _MOSTLY_LAUNCH * case["time_us"]:
        return (
            f"Bound by the launch: an empty kernel takes {launch_us / case['time_us']:.0%} as long."
        )
    if (imbalance := case.get("counters.sm_imbalance", 1)) >= _UNEVEN:
        return f"Bound by uneven work: the busiest SM is active {imbalance:.1f} times the mean."
    shares = ", ".join(f"{name} {share:.0%}" for name, (share, _) in uses.items())
    if wait:
        return f"Near no ceiling ({shares}); {wait}."
    rest = "latency or instructions" if set(uses) == {"DRAM", "L2"} else "latency or another"
    return f"Near no counted ceiling ({shares}), which leaves {rest}."


def _main_wait(case: _Case) -> str:
    """Empty unless stalls were counted."""
    stalls = {cause: case[column] for cause, column in STALL_COLUMNS.items() if column in case}
    if not any(stalls.values()):
        return ""
    cause = max(stalls, key=lambda name: stalls[name])
    return f"its warps' main wait is '{cause}', at {stalls[cause] / sum(stalls.values()):.0%}"


def _uses_of_ceilings(case: _Case) -> dict[str, tuple[float, str]]:
    """For each limit that was counted, the share of it that is used, and that in words."""
    uses = {}
    for limit, counters, ceiling, yardstick in (
        ("DRAM", ("dram_read_bytes", "dram_write_bytes"), "copy_bytes_per_s", "a copy's speed"),
        ("L2", ("l2_read_bytes",), "l2_gather_bytes_per_s", "the speed of a gather from L2"),
    ):
        columns = [f"counters.{name}" for name in counters]
        if case.get(f"ceilings.{ceiling}") and all(column in case for column in columns):
            bytes_per_s = 1e6 * sum(case[column] for column in columns) / case["time_us"]
            share = bytes_per_s / case[f"ceilings.{ceiling}"]
            uses[limit] = (
                share,
                f"it moves {bytes_per_s / 1e12:.2f} TB/s, {share:.0%} of {yardstick}",
            )
    if "counters.issue_active_pct" in case:
        share = case["counters.issue_active_pct"] / 100
        uses["instruction issue"] = share, f"its schedulers issue in {share:.0%} of their cycles"
    return uses


def _describe_without_counters(case: _Case) -> str:
    reasons = [value for name, value in case.items() if str(name).startswith("missing_counters.")]
    cause = f" ({reasons[0]})" if reasons else ""
    if not case.get("floor_us"):
        return f"No counters{cause}."
    return f"No counters{cause}; it takes {case['time_us'] / case['floor_us']:.1f} times the floor."
