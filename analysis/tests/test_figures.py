"""Which cases a figure takes, and what it makes of them."""

import pytest
from matplotlib.text import Text

from aggbench_analysis import draw
from aggbench_analysis.characterization import STALL_COLUMNS
from aggbench_analysis.charts import Dots, Lines
from aggbench_analysis.figures import Drawn, FigureSpec, Skipped
from aggbench_analysis.quantities import L2_HIT_RATE, SPEEDUP, TIME, WIDTH
from aggbench_analysis.selection import BEST, Selection, comparable
from looks import assert_legible, heading, legend, values
from made_up import CEILINGS, HOSTILE_NAMES, case, failed_case, report

COUNTERS = {
    "dram_read_bytes": 600,
    "dram_write_bytes": 72,
    "l2_read_bytes": 2688,
    **{column.removeprefix("counters."): 1 for column in STALL_COLUMNS.values()},
    "stall_long_scoreboard_cycles": 11,
}


@pytest.fixture
def figure_of(cases_of):
    def draw_one(selection, chart, *reports):
        (outcome,) = FigureSpec("name", "Title", selection, chart).draw(
            comparable(cases_of(*reports))
        )
        return outcome.figure if isinstance(outcome, Drawn) else outcome

    return draw_one


@pytest.mark.parametrize(
    "other", [{"op": "gat"}, {"op_settings": "heads=4"}, {"cache": "warm"}, {"precision": "fp16"}]
)
def test_another_setting_is_never_pooled(figure_of, other):
    cases = [case("a"), case("b"), case("a", speedup=9.0, **other)]

    figure = figure_of(Selection(["packed-rows"], op=".*"), Dots([SPEEDUP]), report(cases))

    assert values(figure.axes[0], "packed-rows") == pytest.approx([2, 2, 2])


def test_the_papers_setting_is_taken_unless_another_has_more_of_its_series(figure_of):
    selection = Selection(["gas", "gar"], prefer={"width": 16})
    cases = [case(variant="gas", width=16), case(variant="gas"), case(variant="gar")]

    partly = figure_of(selection, Dots([SPEEDUP]), report(cases))
    wholly = figure_of(selection, Dots([SPEEDUP]), report([*cases, case(variant="gar", width=16)]))

    assert "width 32" in heading(partly)
    assert "width 16" in heading(wholly)


def test_tf32_is_named_beside_fp32(figure_of):
    cases = [case(variant="gas"), case(variant="tc-gnn", precision="tf32")]

    figure = figure_of(Selection(["gas", "tc-gnn"]), Dots([SPEEDUP]), report(cases))

    assert legend(figure) == ["gas", "tc-gnn (tf32)"]


def test_the_best_baseline_is_that_of_the_same_run(figure_of):
    def run(variant, best_us):
        best = case(variant="cusparse-csr3", real_time=best_us, speedup=1.0)
        return report([case(variant=variant), best, case(variant="cusparse-csr1", speedup=0.5)])

    figure = figure_of(Selection(["gas", BEST]), Dots([TIME]), run("gas", 20.0), run("gar", 30.0))

    assert values(figure.axes[0], "best cuSPARSE") == pytest.approx([20, 20])


def test_a_later_run_without_counters_does_not_hide_them_but_a_failure_does(figure_of):
    counted = report([case(counters={"l2_hit_pct": 40})])
    drawing = (Selection(["packed-rows"]), Dots([L2_HIT_RATE]))

    figure = figure_of(*drawing, counted, report([case()]))

    assert values(figure.axes[0], "packed-rows") == [40, 40]
    assert isinstance(figure_of(*drawing, counted, report([failed_case("wrong")])), Skipped)


def test_the_newest_run_counts_in_whatever_order_reports_are_named(figure_of):
    new = report([case(speedup=6.0)], date="2026-05-01T12:00:00+00:00")
    old = report(
        [case(speedup=4.0), failed_case("wrong", graph="b")], date="2026-05-01T13:00:00+02:00"
    )
    new["benchmarks"].append(case("b", speedup=6.0))
    new["graphs"] = old["graphs"]

    for reports in [(old, new), (new, old)]:
        figure = figure_of(Selection(["packed-rows"]), Dots([SPEEDUP]), *reports)

        assert values(figure.axes[0], "packed-rows") == pytest.approx([6, 6, 6])


def test_a_single_point_is_no_sweep(figure_of):
    drawing = (Selection(["packed-rows"]), Lines([WIDTH], [TIME], "graph_label"))

    figure = figure_of(*drawing, report([case("a", width=64), case("a"), case("b")]))

    assert [panel.get_title() for panel in figure.axes] == ["a"]
    assert values(figure.axes[0], "packed-rows") == [32, 64]
    assert isinstance(figure_of(*drawing, report([case()])), Skipped)


def test_orders_are_compared_only_on_graphs_that_ran_in_both(figure_of):
    drawing = (Selection(["packed-rows"], varies="order"), Dots([SPEEDUP], "order"))
    cases = [case("a"), case("b", speedup=8.0), case("a", order="minhash")]

    figure = figure_of(*drawing, report(cases))

    assert values(figure.axes[0], "packed-rows") == pytest.approx([2, 2])
    assert isinstance(figure_of(*drawing, report(cases[1:])), Skipped)


def test_each_gpu_gets_its_own_figures(cases_of):
    both = [case(), case(variant="gas")]
    cases = cases_of(report(both), report(both, device_name="Other"))

    names = [figure.name for figure in draw(cases) if figure.name.startswith("heat-map")]

    assert names == ["heat-map-test-gpu", "heat-map-other"]


def test_without_counters_a_figure_says_how_to_get_them(cases_of):
    figures = {figure.name: figure for figure in draw(cases_of(report([case()])))}

    assert "--counters memory" in figures["roofline"].reason
    assert "--counters stalls" in figures["stalls"].reason


def test_the_roofline_and_the_stalls_follow_the_counters(cases_of):
    cases = cases_of(report([case(counters=COUNTERS)], ceilings=CEILINGS))

    figures = {figure.name: figure for figure in draw(cases)}

    # 14 edges and 7 self loops, at width 32, are 1,344 FLOP.
    dram, l2 = figures["roofline"].figure.axes
    assert values(dram, "packed-rows") + values(l2, "packed-rows") == [2, 0.5]
    assert values(dram, "packed-rows", axis=1) == pytest.approx([0.1344])
    assert (dram.get_title(), l2.get_title()) == ("DRAM: 2.00 TB/s", "L2: 8.00 TB/s")
    (bars,) = figures["stalls"].figure.axes
    assert [bar.get_width() for bar in bars.patches] == pytest.approx([55, *[5] * 9])


def test_names_stay_text_in_every_kind_of_chart(cases_of):
    measured = {"counters": COUNTERS, "error": 1e-7, "plan_ms": 1.0, "runs_to_repay_plan": 0}
    names = [*HOSTILE_NAMES, "long-" * 40]
    cases = [case(graph, variant, **measured) for graph in names for variant in names]

    figures = draw(cases_of(report(cases, ceilings=CEILINGS, device_name=HOSTILE_NAMES[2])))

    drawn = [figure for figure in figures if isinstance(figure, Drawn)]
    assert len(drawn) == 6
    for each in drawn:
        assert_legible(each.figure)
        texts = [text for text in each.figure.findobj(Text) if "$x$" in text.get_text()]
        assert len(texts) > 1
        assert not any(text.get_parse_math() for text in texts)


def backward(graph, variant, layer, real_time, layers=2):
    settings = f"layer={layer},layers={layers},train_percent=10"
    return case(graph, variant, op="spmm-backward", op_settings=settings, real_time=real_time)


def test_layers_are_summed_only_where_all_of_one_model_ran(cases_of):
    cases = [
        *(backward(graph, "gnnadvisor", layer, 30.0) for graph in "ab" for layer in (1, 2)),
        backward("a", "execution-path", 1, 15.0),
        backward("a", "execution-path", 2, 5.0),
        backward("a", "execution-path", 2, 1.0, layers=6),
        backward("b", "execution-path", 2, 1.0),
    ]

    total = next(draw(cases_of(report(cases)), "execution-paths")).figure

    assert values(total.axes[0], "execution-path") == pytest.approx([3, 3])
    assert total.axes[0].get_title() == "train_percent=10"
    assert "spmm-backward, layers=2, width 32" in heading(total)


def test_a_setting_that_follows_the_graph_has_one_value_for_each(figure_of):
    selection = Selection(["gas", "gar"], by_graph=["op_settings.classes"])
    cases = [case("a", variant, op_settings="classes=7") for variant in ("gas", "gar")]
    cases += [case("b", variant, op_settings="classes=3") for variant in ("gas", "gar")]
    cases += [case("b", "gas", op_settings="classes=2", speedup=9.0)]

    figure = figure_of(selection, Dots([SPEEDUP]), report(cases))

    assert values(figure.axes[0], "gas") == pytest.approx([2, 2, 2])
