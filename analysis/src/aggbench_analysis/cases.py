"""What makes cases the same, comparable or different, and how to name them for people."""

import re
from collections.abc import Mapping

import pandas as pd

from aggbench_analysis.styles import legend_rank

#: Cases that differ in any of these are never pooled.
AXES = ("device_name", "op", "op_settings", "weights", "precision", "order", "cache", "width")
#: The strategies of one setting compete with each other.
SETTING = (*AXES, "graph_label")
CASE = (*SETTING, "variant")
#: What the column of each of an operation's own settings starts with.
OP_SETTING = "op_settings."

_MOST_NAMED_GRAPHS = 5
_PHRASES = {
    "op": "{}",
    "op_settings": "{}",
    "width": "width {}",
    "weights": "{} weights",
    "precision": "{}",
    "order": "{} order",
    "cache": "{} cache",
}


def labelled(cases: pd.DataFrame) -> pd.DataFrame:
    """`load()`'s table with a `graph_label`, real graphs first and small ones first.

    A graph's cases go from the oldest run to the newest, and those of one date keep their order.
    Different graphs of one name, such as a file with and without --symmetrize, stay apart: only
    one that has most of that name's cases goes without its hash.
    """
    of_name = cases.groupby("graph")["graph_hash"].transform("count")
    of_graph = cases.groupby(["graph", "graph_hash"])["graph"].transform("size")
    ambiguous = 2 * of_graph <= of_name
    columns = (cases["graph"], cases["graph_hash"], cases["graph_synthetic"], ambiguous)
    labels = [
        (f"{name} #{str(digest)[-6:]}" if show_hash else name)
        + (" (synthetic)" if synthetic is True else "")
        for name, digest, synthetic, show_hash in zip(*columns, strict=True)
    ]
    cases = cases.assign(graph_label=pd.Series(labels, index=cases.index, dtype=str))
    by_date = cases.sort_values(
        "date",
        key=lambda dates: pd.to_datetime(dates, utc=True, errors="coerce", format="ISO8601"),
        kind="stable",
        na_position="first",
    )
    return by_date.sort_values(
        ["graph_synthetic", "graph_nonzeros"], kind="stable", ignore_index=True
    )


def latest(cases: pd.DataFrame) -> pd.DataFrame:
    """Where labelled cases repeat, the newest run's counts, and of equals the last report's."""
    return cases.drop_duplicates(list(CASE), keep="last")


def in_legend_order(cases: pd.DataFrame) -> list[str]:
    """The variants, family by family, with `size=32` before `size=128`."""

    def key(variant: str) -> tuple[int, str]:
        padded = re.sub(r"\d+", lambda number: number[0].zfill(12), variant)
        return legend_rank(variant.split(":")[0]), padded

    return sorted(cases["variant"].unique(), key=key)


def describe(axes: Mapping[str, object]) -> str:
    """Those axes of a setting that `axes` has, less the device: `spmm, width 32, gcn weights`."""
    return ", ".join(form.format(axes[axis]) for axis, form in _PHRASES.items() if axes.get(axis))


def describe_value(column: str, value: object) -> str:
    """A value of an axis, of one of the operation's settings, or of `graph_label`."""
    if column.startswith(OP_SETTING):
        return f"{column.removeprefix(OP_SETTING)}={value:g}"
    return describe({column: value}) or str(value)


def in_setting(cases: pd.DataFrame, axes: Mapping[str, object]) -> pd.DataFrame:
    return cases[cases[list(axes)].eq(pd.Series(axes)).all(axis=1)]


def describe_graphs(cases: pd.DataFrame) -> str:
    graphs = cases.drop_duplicates("graph_label")
    if len(graphs) <= _MOST_NAMED_GRAPHS:
        return ", ".join(graphs["graph_label"])
    synthetic = graphs["graph_synthetic"].eq(True).sum()
    return f"{len(graphs)} graphs" + (f" ({synthetic} synthetic)" if synthetic else "")


def caveats(cases: pd.DataFrame) -> list[str]:
    """What a figure of `cases` must admit to."""
    notes = []
    failures = cases.loc[cases["status"] != "ok", "status"].str.replace("_", " ").value_counts()
    if not failures.empty:
        counts = ", ".join(f"{count} {status}" for status, count in failures.items())
        notes.append(f"Cases not drawn: {counts}.")
    if not cases["complete"].all():
        notes.append("A run did not finish, so cases may be missing.")
    return notes


def file_stem(*words: object) -> str:
    """Safe as a file's name, whatever the words hold."""
    text = " ".join(map(str, words)).lower()
    return re.sub(r"[^a-z0-9]+", "-", text)[:160].strip("-")
