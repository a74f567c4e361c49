import pytest
from matplotlib.text import Text

from aggbench_analysis import speedup_figures
from aggbench_analysis.speedup import draw_speedups
from looks import assert_legible, dots, heading, legend, row_labels, values
from made_up import STRATEGIES, case, cpu_case, failed_case, report, sweep


@pytest.fixture
def figures_of(cases_of):
    return lambda *reports: dict(speedup_figures(cases_of(*reports)))


def test_draws_each_speedup_then_their_geometric_mean(figures_of):
    cases = [case("cora", speedup=2.0), case("rmat:scale=8", speedup=8.0)]

    figure = figures_of(report(cases))["speedup"]

    assert values(figure.axes[0], "packed-rows") == pytest.approx([2.0, 8.0, 4.0])
    assert row_labels(figure) == ["cora", "rmat:scale=8 (synthetic)", "geometric mean"]
    assert "Test GPU" in heading(figure)


def test_the_baseline_is_marked_and_in_view(figures_of):
    (panel,) = figures_of(report([case(speedup=50.0)]))["speedup"].axes

    assert [1, 1] in [list(line.get_xdata()) for line in panel.lines]
    assert panel.get_xlim()[0] < 1


def test_widths_are_panels_and_other_settings_are_figures(figures_of):
    cases = [case(width=128), case(width=32), case(precision="fp16"), case(cache="warm")]

    figures = figures_of(report(cases))

    assert list(figures) == ["speedup-fp32-cold", "speedup-fp16-cold", "speedup-fp32-warm"]
    titles = [panel.get_title() for panel in figures["speedup-fp32-cold"].axes]
    assert [title.split()[1] for title in titles] == ["32", "128"]


def test_operations_and_their_settings_never_share_a_figure(figures_of):
    cases = [case(), case(op="gat", op_settings="heads=1"), case(op="gat", op_settings="heads=4")]

    figures = figures_of(report(cases))

    assert list(figures) == ["speedup-spmm", "speedup-gat-heads-1", "speedup-gat-heads-4"]
    assert "gat, heads=4, gcn weights" in heading(figures["speedup-gat-heads-4"])


def test_bars_span_the_quartiles_of_the_samples(figures_of):
    timed = case(real_time=10.0, speedup=2.0, samples_us=[1, 8, 10, 16, 99])

    (panel,) = figures_of(report([timed]))["speedup"].axes

    (bar,) = panel.collections[0].get_segments()
    assert sorted(bar[:, 0]) == pytest.approx([20 / 16, 20 / 8])


def test_of_many_graphs_some_are_drawn_and_the_mean_covers_all(figures_of):
    cases = [case(f"graph-{i}", speedup=2.0 ** (100 * (i == 1))) for i in range(100)]

    figure = figures_of(report(cases))["speedup"]

    assert values(figure.axes[0], "packed-rows") == pytest.approx([1] * 30 + [2])
    assert "Only 30 of 100 graphs" in heading(figure)


def test_a_limit_keeps_the_fullest_settings_and_says_so(cases_of):
    cases = [case(), case(cache="warm"), case("other", cache="warm")]

    drawn, skipped = draw_speedups(cases_of(report(cases)), most=1)

    assert drawn.name == "speedup-warm"
    assert "only the 1 fullest of 2 settings" in skipped.reason


def test_devices_never_share_a_figure(figures_of):
    figures = figures_of(report([case(), cpu_case()]), report([case()], device_name="Other/GPU"))

    assert list(figures) == ["speedup-test-gpu", "speedup-host-cpu", "speedup-other-gpu"]


def test_a_cpu_report_shows_cpu_times(figures_of):
    figure = figures_of(report([cpu_case(real_time=250.0)], device="cpu"))["speedup"]

    assert values(figure.axes[0], "cpu") == pytest.approx([250.0, 250.0])
    assert "CPU times" in heading(figure)
    assert "CPU time" in figure.axes[0].get_xlabel()


def test_failures_are_counted_and_leave_no_empty_panel(figures_of):
    cases = [case(), failed_case("wrong", width=64), failed_case("unsupported", precision="bf16")]

    (figure,) = figures_of(report(cases, complete=False)).values()

    assert len(figure.axes) == 1
    assert "1 wrong" in heading(figure)
    assert "did not finish" in heading(figure)


def test_a_mean_over_fewer_graphs_is_faint(figures_of):
    cases = [
        case("a"),
        case("b"),
        case("a", "gas"),
        failed_case("crashed", graph="b", variant="gas"),
    ]

    (panel,) = figures_of(report(cases))["speedup"].axes

    assert min(line.get_alpha() for line in dots(panel, "gas")) < 1
    assert min(line.get_alpha() for line in dots(panel, "packed-rows")) == 1


def test_the_last_report_of_a_case_counts(figures_of):
    figure = figures_of(report([case(speedup=2.0)]), report([case(speedup=3.0)]))["speedup"]

    assert values(figure.axes[0], "packed-rows") == pytest.approx([3.0, 3.0])


def test_different_graphs_of_one_name_get_a_row_each(figures_of):
    reports = [report([case()], graph_hash=digit * 16) for digit in "ab"]

    assert row_labels(figures_of(*reports)["speedup"])[:2] == ["cora #aaaaaa", "cora #bbbbbb"]


def test_the_usual_graph_of_a_name_goes_without_its_hash(figures_of):
    reports = [report([case(), case(variant="gas")]), report([case()], graph_hash="b" * 16)]

    assert row_labels(figures_of(*reports)["speedup"])[:2] == ["cora", "cora #bbbbbb"]


def test_graphs_go_from_small_to_large(figures_of):
    content = report([case("large"), case("small")])
    content["graphs"]["large"]["nonzeros"] = 99

    assert row_labels(figures_of(content)["speedup"])[:2] == ["small", "large"]


def test_names_stay_text(figures_of):
    name = r"_$\not_a_command$"
    figure = figures_of(report([case(name, name), case("$x$")], device_name=name))["speedup"]

    figure.draw_without_rendering()

    assert legend(figure)[-1] == name
    assert not any(text.get_parse_math() for text in figure.findobj(Text) if "$" in text.get_text())


@pytest.mark.parametrize(
    "cases",
    [
        [case()],
        [case("long/" * 30, "neighbor-group:" + "size=16," * 12), case(speedup=1e-4)],
        [cpu_case(real_time=3.0), cpu_case(width=64, real_time=4e6)],
        sweep([f"graph-{i}" for i in range(21)], STRATEGIES, [32, 128, 256]),
    ],
    ids=["one case", "long names", "wide range", "25 strategies on 21 graphs"],
)
def test_no_text_overlaps_or_leaves_the_figure(figures_of, cases):
    (figure,) = figures_of(report(cases)).values()

    assert_legible(figure)
