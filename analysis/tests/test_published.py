"""results/, the README's headline and the notebooks, against the reports that they come from."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from aggbench_analysis import adjacency_figure, draw, reports_in
from aggbench_analysis.figures import Drawn
from aggbench_analysis.gallery import CHARACTERIZATION
from aggbench_analysis.headline import headline_figures
from aggbench_analysis.papers import PAPERS
from aggbench_analysis.publish import publish, runs_in, with_headline
from aggbench_analysis.styles import legend_rank
from looks import assert_legible
from made_up import case, failed_case, report, write

ROOT = Path(__file__).resolve().parents[2]
NOTEBOOKS = ROOT / "analysis" / "notebooks"
STALE = "run `make figures`"


@pytest.fixture(scope="module")
def runs():
    return runs_in(ROOT)


def test_the_readme_has_the_reports_headline(runs):
    readme = (ROOT / "README.md").read_text()

    assert "headline.png" in readme
    assert with_headline(readme, runs) == readme, STALE


def test_every_published_strategy_of_ours_has_its_own_style(runs):
    strategies = {strategy for cases in runs.values() for strategy in cases["strategy"]}
    unknown = {name for name in strategies if legend_rank(name) == legend_rank("a plug-in")}

    assert [name for name in unknown if not name.startswith("pyg-")] == []


def test_results_are_under_10_mb():
    assert sum(path.stat().st_size for path in (ROOT / "results").rglob("*")) < 10e6


def test_the_published_figures_are_those_that_the_reports_give_and_are_legible(runs):
    pictures = [adjacency_figure(path) for path in reports_in(ROOT / "results" / "pictures")]
    for gpu, cases in runs.items():
        figures = [each for topic in (CHARACTERIZATION, *PAPERS) for each in draw(cases, topic)]
        figures += [*headline_figures(cases), *pictures]

        drawn = {each.name: each.figure for each in figures if isinstance(each, Drawn)}

        published = {path.stem for path in (ROOT / "results" / gpu / "figures").glob("*.png")}
        assert published == set(drawn), STALE
        for figure in drawn.values():
            assert_legible(figure)


def test_publishing_replaces_the_headline_and_stale_figures(tmp_path):
    figures = tmp_path / "results" / "gpu" / "figures"
    figures.mkdir(parents=True)
    (figures / "stale.png").touch()
    cases = [case("a", "auto", speedup=2.0), case("b", "auto", speedup=8.0)]
    cases += [case("a", "auto", speedup=99.0, op="gat")]
    cases += [case("a", "gas", speedup=9.0), failed_case("wrong", graph="b", variant="gas")]
    write(figures.parent / "real.json", report(cases, suite="real", device_name="<b>|$x$"))
    markers = "<!-- make figures: begin -->\nold\n<!-- make figures: end -->"
    (tmp_path / "README.md").write_text(f"before\n{markers}\nafter\n")

    publish(tmp_path)

    lines = (tmp_path / "README.md").read_text().splitlines()
    assert (lines[0], lines[-1]) == ("before", "after")
    assert "old" not in lines
    assert "| `auto` | 4.00x |" in lines
    assert lines[-3].endswith("re-implement it | not measured |")
    assert r"\<b\>\|\$x\$" in (figures / "README.md").read_text()
    assert (figures / "headline.pdf").exists()
    assert not (figures / "stale.png").exists()
    assert (tmp_path / "build" / "figures" / "gpu" / "index.html").exists()


@pytest.mark.parametrize("name", ["tour", *PAPERS])
def test_a_notebook_runs_and_shows_figures(name):
    notebook = nbformat.read(NOTEBOOKS / f"{name}.ipynb", as_version=4)

    NotebookClient(notebook, timeout=600).execute(cwd=NOTEBOOKS)

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    images = sum("image/png" in output.get("data", {}) for output in outputs)
    published = list((ROOT / "results" / "h100" / "figures").glob(f"{name}-*.png"))
    assert images >= (4 if name == "tour" else len(published))
