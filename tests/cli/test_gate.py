"""The gate from end to end, on runs of the built programs."""

import statistics
import subprocess
import sys
from pathlib import Path

import pytest

GOOGLE_COMPARE = Path("/usr/share/benchmark/compare.py")
GRID = ("--graph", "grid:rows=3,cols=3")


def test_the_gate_fails_a_kernel_that_got_slower_and_passes_its_repair(faulty):
    for out, sleep_ms in [("old.json", "0"), ("new.json", "20")]:
        faulty.environment["SLEEP_MS"] = sleep_ms
        faulty.run_briefly(*GRID, "--strategy", "sleeps", "--processes", 2, out=out)

    for options in [[], ["--speedups"]]:
        done = faulty("compare", "old.json", "new.json", *options)
        assert done.returncode == 1
        assert done.stdout.splitlines()[1].startswith("slower   spmm/grid:rows=3,cols=3/sleeps/")
    assert faulty("compare", "new.json", "old.json", "--speedups").returncode == 0


def test_cpu_runs_have_times_to_compare_and_no_speedups(aggbench):
    aggbench.run_briefly(*GRID)

    assert aggbench("compare", "report.json", "report.json").returncode == 0
    assert aggbench("compare", "report.json", "report.json", "--speedups").returncode == 2


def test_processes_add_samples_and_no_rows(aggbench):
    (aggbench.folder / "suite.json").write_text(
        '{"graphs": ["grid:rows=3,cols=3"], "processes": 3}'
    )

    aggbench.run_briefly("--suite", "suite.json", "--benchmark_repetitions=2")
    aggbench.run_briefly("--suite", "suite.json", "--processes", 1, out="one.json")

    [case] = aggbench.report()["benchmarks"]
    assert (len(case["samples_by_process"]), case["repetitions"]) == (3, 6)
    assert sum(case["samples_by_process"]) == len(case["samples_us"]) == case["iterations"]
    assert case["real_time"] == pytest.approx(statistics.median(case["samples_us"]), abs=1e-3)
    assert "samples_by_process" not in aggbench.report("one.json")["benchmarks"][0]


@pytest.mark.parametrize("count", ["0", "-1", "101", "2.5", '"many"'])
def test_a_bad_number_of_processes_is_refused(aggbench, count):
    (aggbench.folder / "suite.json").write_text(f'{{"graphs": ["grid"], "processes": {count}}}')

    for done in [aggbench("run", "--suite", "suite.json"), aggbench("run", "--processes", count)]:
        assert done.returncode == 2
        assert "processes" in done.stderr


def test_a_failure_in_any_process_fails_that_case_alone(faulty):
    done = faulty.run_briefly(*GRID, "--strategy", "crashes,crashes-later,cpu", "--processes", 3)

    cases = faulty.cases()
    assert done.returncode == 1
    assert len(faulty.report()["benchmarks"]) == 4
    assert cases["crashes"]["status"] == cases["crashes-later"]["status"] == "crashed"
    assert len(cases["cpu"]["samples_by_process"]) == 3


def test_a_crash_in_a_shared_process_costs_the_other_graphs_nothing(faulty):
    graphs = [f"grid:rows={rows},cols=3" for rows in [2, 3, 4]]
    strategies = ("--strategy", "crashes-later,cpu")

    faulty.run_briefly("--graph", ",".join(graphs), *strategies, "--processes", 3)

    assert {
        (case["graph"], case["variant"]): len(case.get("samples_by_process", []))
        for case in faulty.report()["benchmarks"]
    } == {
        (graph, variant): processes
        for graph in graphs
        for variant, processes in [("slow-baseline", 3), ("crashes-later", 0), ("cpu", 3)]
    }


def test_each_strategy_must_reach_the_required_speedup(faulty):
    faulty.environment["SLEEP_MS"] = "30"

    passed = faulty.run_briefly(*GRID, "--strategy", "cpu", "--require-speedup", 1.5)
    failed = faulty.run_briefly(*GRID, "--strategy", "cpu,sleeps", "--require-speedup", 1.5)

    assert (passed.returncode, failed.returncode) == (0, 1)
    assert failed.stderr.count("FAILED") == failed.stderr.count("FAILED (too slow) sleeps") == 1
    assert faulty.report()["context"]["complete"]


def test_a_named_strategy_that_declines_every_case_misses_the_required_speedup(faulty):
    done = faulty.run_briefly(*GRID, "--strategy", "cpu,packed-rows", "--require-speedup", 1.5)

    assert done.returncode == 1
    assert done.stderr.count("FAILED") == done.stderr.count("FAILED (no speedup) packed-rows") == 1


def test_a_required_speedup_that_cannot_be_measured_is_refused(aggbench, faulty):
    no_baseline = aggbench.run_briefly(*GRID, "--require-speedup", 1)
    assert not list(aggbench.folder.iterdir())
    no_rival = faulty.run_briefly(*GRID, "--strategy", "slow-baseline", "--require-speedup", 1)

    for done in [no_baseline, no_rival]:
        assert done.returncode == 2
        assert "--require-speedup" in done.stderr


def test_one_graph_of_a_sweep_runs_under_its_name_in_the_whole(aggbench):
    aggbench.write_path_graph("graphs/a/path.txt", edges=3)
    aggbench.write_path_graph("graphs/b/path.txt", edges=5)

    names = aggbench("run", "--graph", "graphs", "--list-graphs").stdout.splitlines()
    aggbench.run_briefly("--graph", "graphs", "--only-graph", names[1])

    assert names == ["path", "path#2"]
    assert {name: graph["edges"] for name, graph in aggbench.report()["graphs"].items()} == {
        "path#2": 5
    }
    assert aggbench("run", "--graph", "graphs", "--only-graph", "other").returncode == 2


@pytest.mark.skipif(not GOOGLE_COMPARE.exists(), reason="needs Debian's libbenchmark-tools")
def test_google_benchmarks_compare_reads_our_reports(faulty):
    faulty.run_briefly(*GRID, "--strategy", "cpu,crashes-later,skips-a-row", out="old.json")
    faulty.run_briefly(*GRID, "--strategy", "cpu,crashes-later", "--processes", 2, out="new.json")
    old, new = (
        next(case for case in faulty.report(name)["benchmarks"] if case["strategy"] == "cpu")
        for name in ["old.json", "new.json"]
    )

    command = [sys.executable, GOOGLE_COMPARE, "--no-color", "benchmarks", "old.json", "new.json"]
    done = subprocess.run(command, cwd=faulty.folder, capture_output=True, text=True, check=False)

    assert done.returncode == 0, done.stderr
    [row] = [line.split() for line in done.stdout.splitlines() if line.startswith(old["name"])]
    assert float(row[1]) == pytest.approx(new["real_time"] / old["real_time"] - 1, abs=1e-4)
