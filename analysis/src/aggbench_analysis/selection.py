"""Finds the cases that a figure or a claim is about, in whatever reports hold them."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product

import pandas as pd

from aggbench_analysis.cases import (
    AXES,
    CASE,
    OP_SETTING,
    SETTING,
    describe_value,
    in_legend_order,
    in_setting,
    labelled,
    latest,
)
from aggbench_analysis.quantities import Quantity, columns_in, evaluate
from aggbench_analysis.styles import BEST_BASELINE

#: Patterns for `Selection.series`: the fastest baseline of each setting, and any strategy but
#: cuSPARSE at its default parameters.
BEST = "best .*"
DEFAULTS = "(?!best |cusparse-)[^:]*"

NO_CASES = "the reports lack the cases that it compares"
_USUAL = {"width": 128, "weights": "gcn", "precision": "fp32", "order": "given", "cache": "cold"}


class NoDataError(Exception):
    """The reports lack what a figure or a claim needs. The message says what."""


def comparable(cases: pd.DataFrame) -> pd.DataFrame:
    """`load()`'s table as selections take it.

    - A case that failed in its newest run has lost its earlier results.
    - TF32 cases join the fp32 setting, whose storage and baseline they share, and say `tf32` in
      `arithmetic`.
    - The fastest baseline of each setting has a second row, which BEST matches.
    """
    cases = labelled(cases)
    cases = cases[cases["status"] == cases.groupby(list(CASE))["status"].transform("last")]
    storage = cases["precision"].replace("tf32", "fp32")
    arithmetic = cases["precision"].where(~cases["is_baseline"], storage)
    cases = cases.assign(precision=storage, arithmetic=arithmetic)

    best = cases[cases["is_baseline"] & cases["speedup"].eq(1)]
    names = [
        "best cuSPARSE" if str(strategy).startswith("cusparse") else BEST_BASELINE
        for strategy in best["strategy"]
    ]
    best = best.assign(variant=names, strategy=BEST_BASELINE)
    return pd.concat([cases, best], ignore_index=True)


@dataclass(frozen=True)
class Selected:
    #: One for each case that has the first quantity, with a categorical `series` in legend order.
    cases: pd.DataFrame
    #: The axes that all of them share.
    setting: dict[str, object]
    #: The cases of that setting that have no time.
    failures: pd.DataFrame


@dataclass(frozen=True)
class Selection:
    """Patterns are regular expressions that must match whole."""

    #: Patterns of variants. A mapping gives each a label, which may use the pattern's groups.
    series: Sequence[str] | Mapping[str, str]
    op: str = "spmm"
    graphs: str = ".*"
    #: An expression that the cases must satisfy.
    where: str = ""
    #: The setting to take if the reports have it, such as the paper's width.
    prefer: Mapping[str, object] = field(default_factory=dict)
    #: A variant whose columns, in the same setting, expressions can read as `over.COLUMN`.
    over: str = ""
    #: Fewer series than this, baselines aside, make no comparison.
    least_series: int = 1
    #: An axis of which a graph needs two values, or its means would be over different graphs.
    varies: str = ""
    #: `precision` or a setting of the operation, with a series for each of its values.
    also: str = ""
    #: A setting of the operation, such as the layer, over which times are added up.
    summed: str = ""
    #: Settings of the operation that belong to a data set, such as its classes: one for each graph.
    by_graph: Sequence[str] = ()

    def candidates(self, cases: pd.DataFrame) -> pd.DataFrame:
        """The comparable cases of the operation and graphs, whatever their strategy."""
        return cases[_matches(cases["op"], self.op) & _matches(cases["graph"], self.graphs)]

    def select(
        self, cases: pd.DataFrame, quantities: Sequence[Quantity], spans: Collection[str] = ()
    ) -> Selected:
        """The cases of one device, in the one setting that shows the most.

        They differ only in the axes of `spans`. Raises NoDataError.
        """
        cases = self.candidates(cases)
        picked = self._with_series(cases)
        if self.where:
            picked = picked[evaluate(self.where, picked) == 1]
        if self.over:
            picked = _with_columns_of(self.over, picked, cases, quantities)
        measured = _latest_measured(picked, quantities)
        spans = {*spans, self.also, self.summed, *self.by_graph}
        measured = _with_fixed_settings(measured, spans)
        fixed = [axis for axis in AXES if axis not in spans]
        settings = [group for group in measured.groupby(fixed) if self._is_enough(group[1])]
        if not settings:
            ran = picked[picked["status"].eq("ok") & ~picked["is_baseline"]]
            lacks_value = measured.empty and not ran.empty
            raise NoDataError(f"no case has its {quantities[0].label}" if lacks_value else NO_CASES)

        values, chosen = max(settings, key=lambda group: self._merit(group[1]))
        setting: dict[str, object] = dict(zip(fixed, values, strict=True))
        failures = _with_fixed_settings(latest(picked[picked["status"] != "ok"]), spans)
        if self.varies:
            chosen = chosen[chosen.groupby("graph_label")[self.varies].transform("nunique") > 1]
        if self.by_graph:
            chosen = _in_one_setting_each(chosen, self.by_graph)
        if self.summed:
            chosen = _summed(chosen, self.summed, spans)
        chosen = chosen.assign(series=chosen["series"].cat.remove_unused_categories())
        return Selected(chosen, setting, in_setting(failures, setting))

    def _labels(self) -> Mapping[str, str]:
        if isinstance(self.series, Mapping):
            return self.series
        return dict.fromkeys(self.series, r"\g<0>")

    def _with_series(self, cases: pd.DataFrame) -> pd.DataFrame:
        patterns: dict[str, str] = {}
        labels: dict[str, str] = {}
        variants = in_legend_order(cases)
        for pattern, label in self._labels().items():
            for variant in variants:
                if variant not in labels and (match := re.fullmatch(pattern, variant, re.DOTALL)):
                    patterns[variant], labels[variant] = pattern, match.expand(label)

        cases = cases[cases["variant"].isin(labels)]
        plain = "fp32" if self.also == "precision" else cases["precision"]
        suffixes = (" (" + cases["arithmetic"] + ")").where(cases["arithmetic"] != plain, "")
        if self.also.startswith(OP_SETTING) and self.also in cases:
            suffixes += [f", {describe_value(self.also, value)}" for value in cases[self.also]]
        names = cases["variant"].map(labels).astype(str) + suffixes
        order = map("".join, product(labels.values(), sorted(suffixes.unique())))
        series = pd.Categorical(names, categories=list(dict.fromkeys(order)))
        return cases.assign(series=series, pattern=cases["variant"].map(patterns))

    def _is_enough(self, cases: pd.DataFrame) -> bool:
        for column in filter(None, (self.varies, self.summed)):
            if column not in cases or cases.groupby("graph_label")[column].nunique().max() < 2:
                return False
        return cases.loc[~cases["is_baseline"], "series"].nunique() >= self.least_series

    def _merit(self, cases: pd.DataFrame) -> tuple[int, ...]:
        def matches(wanted: Mapping[str, object]) -> int:
            return sum(cases[axis].iloc[0] == value for axis, value in wanted.items())

        series = cases["series"].nunique()
        return cases["pattern"].nunique(), matches(self.prefer), series, matches(_USUAL), len(cases)


def _matches(column: "pd.Series[str]", pattern: str) -> "pd.Series[bool]":
    return column.isin([text for text in column.unique() if re.fullmatch(pattern, text, re.DOTALL)])


def _with_columns_of(
    variant: str, picked: pd.DataFrame, cases: pd.DataFrame, quantities: Sequence[Quantity]
) -> pd.DataFrame:
    used = {column for quantity in quantities for column in columns_in(quantity.expression)}
    columns = sorted(column.removeprefix("over.") for column in used if column.startswith("over."))
    others = cases[_matches(cases["variant"], variant)].reindex(columns=[*SETTING, *columns])
    known = others.groupby(list(SETTING)).last().add_prefix("over.")
    return picked.join(known, on=list(SETTING))


def _latest_measured(cases: pd.DataFrame, quantities: Sequence[Quantity]) -> pd.DataFrame:
    """Of a repeated case, the newest of those runs that have the most of the quantities.

    A baseline counts only from a run and a setting that another of these cases is from.
    """
    cases = cases[cases["status"].eq("ok") & quantities[0].of(cases).notna()]
    known = pd.concat([quantity.of(cases) for quantity in quantities], axis=1).count(axis=1)
    ranked = cases.loc[known.sort_values(kind="stable").index]
    identity = [*CASE, "arithmetic"]
    contenders = ranked[~ranked["is_baseline"]].drop_duplicates(identity, keep="last")
    runs = ranked.groupby(["report", *SETTING]).ngroup()
    baselines = ranked[ranked["is_baseline"] & runs.isin(runs[contenders.index])]
    return pd.concat([contenders, baselines.drop_duplicates(identity, keep="last")]).sort_index()


def _with_fixed_settings(cases: pd.DataFrame, spans: Collection[str]) -> pd.DataFrame:
    """Leaves in `op_settings` only what a figure that tells `spans` apart must hold fixed."""

    def fixed(text: str) -> str:
        pieces = text.split(",")
        return ",".join(each for each in pieces if OP_SETTING + each.split("=")[0] not in spans)

    return cases.assign(op_settings=cases["op_settings"].map(fixed))


def _in_one_setting_each(cases: pd.DataFrame, settings: Sequence[str]) -> pd.DataFrame:
    """Each graph's cases at those values of `settings` that most of them have."""
    keys = ["graph_label", *cases.columns.intersection(list(settings))]
    groups = cases.groupby(keys, dropna=False).ngroup()
    return cases[
        groups == groups.groupby(cases["graph_label"]).transform(lambda each: each.mode()[0])
    ]


def _summed(cases: pd.DataFrame, setting: str, spans: Collection[str]) -> pd.DataFrame:
    """One case for those that differ only in `setting`, if they have all its values."""
    keys = [column for column in ("graph_label", "series", *spans) if column in cases]
    cases = cases.assign(baseline_us=cases["speedup"] * cases["time_us"])
    groups = cases.groupby([key for key in keys if key != setting], observed=True)
    times = cases.columns.intersection(["time_us", "over.time_us", "baseline_us"])
    whole = groups[list(times)].transform("count") == cases[setting].nunique()
    cases[times] = groups[list(times)].transform("sum").where(whole)
    cases = cases[(groups.cumcount() == 0) & cases["time_us"].notna()]
    if cases.empty:
        raise NoDataError(NO_CASES)
    no_spread = dict.fromkeys(["time_q1_us", "time_q3_us"], float("nan"))
    return cases.assign(speedup=cases["baseline_us"] / cases["time_us"], **no_spread)
