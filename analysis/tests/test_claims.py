from aggbench_analysis import claims_table
from aggbench_analysis.quantities import TIMES
from made_up import case, cpu_case, report

MEASURED, LEFT = "Measured against the paper's baseline", "Left against the best baseline"


def aggregation_claim(cases):
    return claims_table(cases, ["gaps"]).query("Claim.str.contains('aggregation')").iloc[0]


def test_a_claim_is_held_against_the_papers_baseline_and_against_the_best(cases_of):
    best = {"baseline": "cusparse-csr3"}
    cases = [
        case("a", "locality", real_time=10.0, speedup=0.5, **best),
        case("a", "cusparse-default", real_time=20.0),
        case("b", "locality", real_time=10.0, speedup=2.0, **best),
        case("b", "cusparse-default", real_time=80.0),
        case("b", "cusparse-default", real_time=9e9, cache="warm"),
        case("unpaired", "locality", speedup=99.0, **best),
    ]

    claim = aggregation_claim(cases_of(report(cases)))

    assert claim[MEASURED] == f"4.00{TIMES} (2.00 to 8.00) over cuSPARSE's default algorithm"
    assert claim[LEFT] == f"1.00{TIMES} (0.50 to 2.00) over the best cuSPARSE"
    assert claim["Our setting"].startswith("locality on a, b; spmm, width 32")


def test_times_of_different_gpus_or_graphs_are_never_divided(cases_of):
    method, baseline = [case(variant="locality")], [case(variant="cusparse-default")]

    for other in (report(baseline, device_name="Other"), report(baseline, graph_hash="f" * 16)):
        table = claims_table(cases_of(report(method), other))

        assert set(table[MEASURED]) == set(table[LEFT]) == {"not measured"}


def test_a_cpu_report_measures_no_claim(cases_of):
    table = claims_table(cases_of(report([cpu_case()], device="cpu")))

    assert set(table[MEASURED]) == {"not measured"}
