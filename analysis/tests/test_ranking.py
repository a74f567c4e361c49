import pytest

from aggbench_analysis import winners
from made_up import CEILINGS, case, failed_case, report


def test_each_graph_and_setting_has_its_own_winner(cases_of):
    cases = [
        case("a", "gas", real_time=5.0),
        case("a", "gar", real_time=4.0),
        case("a", "auto", real_time=1.0, op="gat"),
        case("b", "gas"),
        failed_case("wrong", graph="b", variant="gar"),
    ]

    best = winners(cases_of(report(cases))).astype({"runner_up": object}).fillna({"runner_up": ""})

    assert best[["graph", "variant", "runner_up"]].to_numpy().tolist() == [
        ["a", "gar", "gas"],
        ["a", "auto", ""],
        ["b", "gas", ""],
    ]


def traffic(dram_mb, l2_mb, **others):
    halves = dict.fromkeys(["dram_read_bytes", "dram_write_bytes"], dram_mb * 5e5)
    return {"counters": {**halves, "l2_read_bytes": l2_mb * 1e6, **others}}


@pytest.mark.parametrize(
    ("fields", "sentence"),
    [
        (traffic(180, 500), "Bound by DRAM: it moves 1.80 TB/s, 90% of"),
        (traffic(130, 600), "Bound by L2: it moves 6.00 TB/s, 75% of"),
        (traffic(20, 80, issue_active_pct=70), "Bound by instruction issue"),
        (traffic(1, 1) | {"real_time": 6.0}, "Bound by the launch: an empty kernel takes 50%"),
        (traffic(20, 80, sm_imbalance=3), "Bound by uneven work"),
        (traffic(20, 80, stall_barrier_cycles=3, stall_wait_cycles=1), "'barrier', at 75%"),
        (traffic(20, 160), "Near no counted ceiling (DRAM 10%, L2 20%), which leaves latency"),
        ({"counters": {"stall_barrier_cycles": 3}}, "No traffic was counted; its warps' main wait"),
        ({"floor_us": 40.0}, "No counters; it takes 2.5 times the floor."),
        ({"missing_counters": {"l2_read_bytes": "no permission"}}, "No counters (no permission)."),
    ],
)
def test_the_sentence_follows_the_counters(cases_of, fields, sentence):
    cases = cases_of(report([case(**{"real_time": 100.0, **fields})], ceilings=CEILINGS))

    assert sentence in winners(cases)["bound"].item()


def test_a_later_run_without_counters_keeps_the_sentence(cases_of):
    counted = report([case(real_time=100.0, **traffic(180, 500))], ceilings=CEILINGS)

    best = winners(cases_of(counted, report([case(real_time=50.0)])))

    assert best["time_us"].item() == 50
    assert "90% of a copy's speed" in best["bound"].item()
