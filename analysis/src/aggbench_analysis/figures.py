"""A figure as it is specified, and as it comes out: drawn, or skipped for a reason."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

from aggbench_analysis.cases import caveats, describe, file_stem
from aggbench_analysis.charts import Chart, Dots, Heading, HeatMap
from aggbench_analysis.charts.canvas import house_style
from aggbench_analysis.selection import NO_CASES, NoDataError, Selection

_PNG_DPI = 150
_PNG_COLOURS = 128


@dataclass(frozen=True)
class Drawn:
    #: The stem of its files.
    name: str
    title: str
    figure: Figure

    @cached_property
    def png(self) -> bytes:
        """With a palette, which makes it a third of the size."""
        pixels, file = io.BytesIO(), io.BytesIO()
        with house_style():
            self.figure.savefig(pixels, format="tiff", dpi=_PNG_DPI)
        image = Image.open(pixels).convert("RGB")
        image = image.quantize(_PNG_COLOURS, method=Image.Quantize.MAXCOVERAGE)
        image.save(file, "png", dpi=(_PNG_DPI,) * 2)
        return file.getvalue()

    def save(self, folder: Path) -> list[Path]:
        """The same reports give the same bytes."""
        png, pdf = folder / f"{self.name}.png", folder / f"{self.name}.pdf"
        png.write_bytes(self.png)
        with house_style():
            self.figure.savefig(pdf, metadata={"Title": self.title, "CreationDate": None})
        return [png, pdf]

    def _repr_png_(self) -> bytes:
        return self.png


@dataclass(frozen=True)
class Skipped:
    name: str
    title: str
    reason: str

    def __repr__(self) -> str:
        return f"skipped {self.name}: {self.reason}"


@dataclass(frozen=True)
class FigureSpec:
    name: str
    title: str
    selection: Selection
    chart: Chart
    #: What a reader must know: where it stands in the paper, and how to read it.
    note: str = ""
    #: Axes with a figure for each value, beside the device.
    each: Sequence[str] = ()
    #: The `--suite` and the `--counters` of a run that measures it, where any run will not do.
    suite: str = ""
    counters: str = ""

    def draw(self, cases: pd.DataFrame) -> Iterator[Drawn | Skipped]:
        """From comparable cases."""
        cases = self.selection.candidates(cases)
        axes = ["device_name", *self.each]
        figures: list[tuple[pd.Series[str], Figure]] = []
        reason = NO_CASES
        for _, group in cases.groupby(axes, sort=False):
            try:
                figures.append((group.iloc[0][axes], self._figure_of(group)))
            except NoDataError as error:
                reason = str(error)
        if not figures:
            yield Skipped(self.name, self.title, f"{reason}.{self._remedy()}")
        varying = [axis for axis in axes if len({values[axis] for values, _ in figures}) > 1]
        for values, figure in figures:
            title = ", ".join([self.title, *values[varying]])
            yield Drawn(file_stem(self.name, *values[varying]), title, figure)

    def _remedy(self) -> str:
        options = {"--suite": self.suite, "--counters": self.counters}
        given = " ".join(f"{option} {value}" for option, value in options.items() if value)
        return given and f" `aggbench run {given}` measures it, on a GPU."

    def _figure_of(self, cases: pd.DataFrame) -> Figure:
        selected = self.selection.select(cases, self.chart.quantities, self.chart.spans)
        drawn, failures = selected.cases, selected.failures
        if isinstance(self.chart, Dots | HeatMap):
            drawn = _on_well_covered_graphs(drawn)
            failures = failures[failures["graph_label"].isin(drawn["graph_label"])]
        setting = f"{selected.setting['device_name']}; {describe(selected.setting)}."
        heading = Heading(self.title, [setting])
        with house_style():
            return self.chart.draw(
                drawn, heading.plus(self.note, *caveats(pd.concat([drawn, failures])))
            )


def _on_well_covered_graphs(cases: pd.DataFrame) -> pd.DataFrame:
    """Another experiment's graphs, which ran few of these series, would make nearly empty rows."""
    contenders = cases["series"].where(~cases["is_baseline"])
    coverage = contenders.groupby(cases["graph_label"]).transform("nunique")
    return cases.loc[coverage.gt(coverage.max() / 2)]
