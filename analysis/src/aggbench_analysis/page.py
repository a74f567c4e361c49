"""Writes index.html: one file that needs no network, with the winners, tables and figures."""

import base64
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2
import pandas as pd

from aggbench_analysis.cases import AXES, describe, labelled, latest
from aggbench_analysis.figures import Drawn, Skipped
from aggbench_analysis.gallery import claims_note, claims_table
from aggbench_analysis.quantities import MICROSECONDS
from aggbench_analysis.ranking import winners

_TIME = f"Time, {MICROSECONDS}"
#: Wherever they vary, since no value of them is the usual one.
_ALWAYS_SAID = ("device_name", "op", "op_settings", "width")


@dataclass(frozen=True)
class _Table:
    #: The `id` of its section.
    name: str
    title: str
    note: str
    #: Whether each holds numbers.
    columns: Mapping[str, bool]
    rows: Sequence[Sequence[str]]


def write_page(
    cases: pd.DataFrame,
    galleries: Mapping[str, Sequence[Drawn | Skipped]],
    papers: Sequence[str],
    path: Path,
) -> None:
    """`galleries` holds the figures under each heading, and `papers` have their claims listed."""
    current = latest(labelled(cases))
    tables = [_winners(cases), _means(current), _failures(current), _cases(current)]
    if papers:
        claims = claims_table(cases, papers)
        tables.insert(2, _table("claims", "The papers' claims", claims_note(papers), claims))
    tables.append(_runs(cases))

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    environment.tests["drawn"] = lambda figure: isinstance(figure, Drawn)
    text = environment.get_template("index.html").render(
        devices=list(cases["device_name"].unique()),
        cases=len(current),
        graphs=current["graph_label"].nunique(),
        timed=current["time_us"].count(),
        faults=current["status"].isin(["wrong", "crashed"]).sum(),
        complete=cases["complete"].all(),
        tables=[table for table in tables if table.rows],
        galleries={title: figures for title, figures in galleries.items() if figures},
    )
    path.write_text(text, encoding="utf-8", errors="replace")


def _winners(cases: pd.DataFrame) -> _Table:
    best = winners(cases)
    settings, shared = _settings(best)
    # The setting that most graphs ran in comes first, so that each graph has its row near the top.
    graphs = best.groupby(settings)["graph_label"].transform("size")
    table = {
        "Graph": best["graph_label"],
        "Setting": settings,
        "Winner": best["variant"],
        _TIME: best["time_us"],
        "Speedup": best["speedup"],
        "Runner-up": best["runner_up"],
        "Lead": best["runner_up_us"] / best["time_us"],
        "What bounds it": best["bound"],
    }
    order = pd.DataFrame({"graphs": -graphs, "setting": settings}).sort_values(
        ["graphs", "setting"]
    )
    note = "A speedup is over the fastest correct baseline, and the lead over the runner-up."
    frame = pd.DataFrame(table).loc[order.index]
    return _table("winners", "The winner for each graph", f"{shared} {note}", frame)


def _means(cases: pd.DataFrame) -> _Table:
    cases = cases[cases["speedup"] > 0]
    settings, shared = _settings(cases)
    groups = cases.assign(Setting=settings, log=cases["speedup"].map(math.log)).groupby(
        ["Setting", "variant"]
    )
    table = {
        "Graphs": groups.size(),
        "Mean speedup": groups["log"].mean().map(math.exp),
        "Lowest": groups["speedup"].min(),
        "Highest": groups["speedup"].max(),
    }
    frame = pd.DataFrame(table).reset_index().rename(columns={"variant": "Strategy"})
    frame = frame.sort_values(["Setting", "Mean speedup"], ascending=[True, False])
    note = "A mean is geometric, over the graphs on which the strategy has a time."
    return _table("strategies", "Strategies", f"{shared} {note}", frame)


def _failures(cases: pd.DataFrame) -> _Table:
    cases = cases[cases["status"] != "ok"].sort_values(
        "status", key=lambda status: status == "unsupported", kind="stable"
    )
    return _case_table(
        "failures", "Cases with no time", cases, {"Status": "status", "Reason": "reason"}
    )


def _cases(cases: pd.DataFrame) -> _Table:
    cases = cases[cases["status"] == "ok"]
    spread = 100 * (cases["time_q3_us"] - cases["time_q1_us"]) / cases["time_us"]
    columns = {
        _TIME: "time_us",
        "Quartile range, %": "spread",
        "Speedup": "speedup",
        "Error": "error",
        "Plan, ms": "plan_ms",
        "Runs to repay": "runs_to_repay_plan",
    }
    return _case_table("cases", "Timed cases", cases.assign(spread=spread), columns)


def _case_table(name: str, title: str, cases: pd.DataFrame, columns: Mapping[str, str]) -> _Table:
    settings, shared = _settings(cases)
    table = {"Graph": cases["graph_label"], "Setting": settings, "Strategy": cases["variant"]}
    table |= {heading: cases[column] for heading, column in columns.items()}
    return _table(name, title, shared, pd.DataFrame(table))


def _runs(cases: pd.DataFrame) -> _Table:
    runs = cases.drop_duplicates("report")[["report", "date", "commit", "complete", "command"]]
    runs = runs.assign(complete=runs["complete"].map({True: "yes", False: "no"}))
    note = "Where reports repeat a case, the newest run counts."
    return _table("reports", "Reports", note, runs.rename(columns=str.capitalize))


def _settings(cases: pd.DataFrame) -> tuple["pd.Series[str]", str]:
    """What sets each case's setting apart, and a sentence with what goes without saying."""
    usual = {}
    for axis in AXES:
        counts = cases[axis].value_counts()
        if len(counts) == 1 or (len(counts) > 1 and axis not in _ALWAYS_SAID):
            usual[axis] = counts.index[0]
    keys = list(zip(*(cases[axis].tolist() for axis in AXES), strict=True))
    texts = {}
    for key in set(keys):
        axes = {
            axis: value for axis, value in zip(AXES, key, strict=True) if value != usual.get(axis)
        }
        texts[key] = "; ".join(filter(None, [axes.get("device_name"), describe(axes)]))
    settings = pd.Series([texts[key] for key in keys], index=cases.index, dtype=str)
    return settings, f"Unless a row says otherwise: {describe(usual)}."


def _table(name: str, title: str, note: str, frame: pd.DataFrame) -> _Table:
    """Leaves out the columns that have nothing to say."""
    cells = {
        str(heading): [_text(value) for value in column.tolist()]
        for heading, column in frame.items()
    }
    cells = {heading: texts for heading, texts in cells.items() if any(texts)}
    columns = {heading: pd.api.types.is_numeric_dtype(frame[heading]) for heading in cells}
    return _Table(name, title, note, columns, list(zip(*cells.values(), strict=True)))


def _text(value: object) -> str:
    if not isinstance(value, float):
        return "" if value is None else str(value)
    if math.isnan(value):
        return ""
    if value >= 1000 or value == 0:
        return f"{value:,.0f}"
    return f"{value:.2f}" if value >= 0.1 else f"{value:.2g}"
