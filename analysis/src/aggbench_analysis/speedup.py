"""Every case at a glance: one figure for each setting, and one panel for each width."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from aggbench_analysis.cases import (
    AXES,
    caveats,
    describe,
    file_stem,
    in_legend_order,
    labelled,
    latest,
)
from aggbench_analysis.charts import Dots, Heading
from aggbench_analysis.charts.canvas import house_style
from aggbench_analysis.figures import Drawn, Skipped
from aggbench_analysis.quantities import MICROSECONDS, SPEEDUP, TIMES, Quantity

_FIGURE_AXES = [axis for axis in AXES if axis != "width"]


def speedup_figures(cases: pd.DataFrame) -> Iterator[tuple[str, Figure]]:
    """Yields a file stem and a figure for each setting of `load()`'s table that has a timed case.

    A setting with no speedups, as on a CPU, shows times. Where reports repeat a case, the newest
    run counts.
    """
    return ((each.name, each.figure) for each in draw_speedups(cases) if isinstance(each, Drawn))


def draw_speedups(cases: pd.DataFrame, most: int | None = None) -> Iterator[Drawn | Skipped]:
    """Skips all but the `most` settings with the most cases."""
    cases = latest(labelled(cases))
    varying = [axis for axis in _FIGURE_AXES if cases[axis].nunique() > 1]
    settings = [
        setting
        for _, setting in cases.groupby(_FIGURE_AXES, sort=False)
        if setting["time_us"].gt(0).any()
    ]
    settings.sort(key=len, reverse=True)
    for setting in settings[:most]:
        yield _draw(setting, file_stem("speedup", *setting.iloc[0][varying]))
    if most is not None and len(settings) > most:
        reason = f"only the {most} fullest of {len(settings):,} settings get a figure"
        yield Skipped("speedup", "Further settings", f"{reason}. Add --all-settings for the rest.")


def _draw(cases: pd.DataFrame, name: str) -> Drawn:
    first = cases.iloc[0]
    if cases["speedup"].gt(0).any():
        quantity, title = SPEEDUP, f"Speedup over the fastest correct baseline (dashed, 1{TIMES})"
    else:
        device = first["device"].upper()
        quantity = Quantity(f"{device} time, {MICROSECONDS}", "time_us")
        title = f"{device} times, not speedups"

    drawn = cases[quantity.of(cases).notna()]
    drawn = drawn.assign(series=pd.Categorical(drawn["variant"], in_legend_order(drawn)))
    setting = describe({axis: first[axis] for axis in _FIGURE_AXES})
    unmatched = cases["status"].eq("ok").sum() - len(drawn)
    heading = Heading(title, [f"{first['device_name']}; {setting}.", *caveats(cases)])
    heading = heading.plus(f"Timed cases with no baseline: {unmatched}." if unmatched else "")
    with house_style():
        figure = Dots([quantity], panels="width").draw(drawn, heading)
    return Drawn(name, f"{title}: {setting}", figure)
