import signal

import pytest

RECTANGULAR = "%%MatrixMarket matrix coordinate pattern general\n2 3 1\n1 3\n"


@pytest.mark.parametrize(
    ("arguments", "named", "remedy"),
    [
        (["--graph", "absent.mtx"], "absent.mtx", "list graphs"),
        (["--graph", "cora"], "cora", "--data"),
        (["--graph", "short.mtx"], "short.mtx", "entries"),
        (["--strategy", "fastest"], "fastest", "packed-rows"),
        (["--strategy", "packed-rows:lanes=5"], "lanes=5", "8, 16, 32"),
        (["--strategy", "packed-rows:speed=5"], "speed", "lanes"),
        (["--width", "0"], "width 0", "1 to"),
        (["--width", "wide"], "wide", "whole number"),
        (["--weights", "max"], "max", "gcn"),
        (["--counters", "cache"], "cache", "memory"),
        (["--suite", "everything"], "everything", "quick"),
        (["--suite", "typo.json"], "'width'", "widths"),
        (["--device", "0"], "--device 0", "--device cpu"),
        (["--out", "no/such/folder/r.json"], "no/such/folder", "writable"),
        (["--out", "."], "'.'", "writable"),
        (["--out", "r.json.gz"], "r.json.gz", "remove .gz"),
        (["--benchmark_filter=nothing"], "nothing", "--benchmark_list_tests"),
        (["--benchmark_repetitions=0"], "--benchmark_repetitions", "1 to"),
        (["--benchmark_repetitions=-1"], "--benchmark_repetitions", "1 to"),
        (["--benchmark_time_unit=ms"], "ms", "us"),
        (["--benchmark_color="], "--benchmark_", "--help"),
        (["--graph", "typo.json", "--out", "./typo.json"], "--out ./typo.json", "another file"),
        (["--graph", "/dev/null"], "/dev/null", "save it to a file"),
        (["--resume"], "--resume", "--out"),
        (["--fast"], "--fast", "--help"),
        (["--symmetrize", "edges.csv"], "edges.csv", "--graph"),
    ],
)
def test_bad_input_is_refused_before_any_timing(aggbench, arguments, named, remedy):
    (aggbench.folder / "short.mtx").write_text(RECTANGULAR.replace("2 3 1", "2 3 4"))
    (aggbench.folder / "typo.json").write_text('{"width": [4]}')

    done = aggbench("run", "--graph", "grid:rows=3,cols=3", *arguments)

    assert done.returncode == 2
    assert named in done.stderr
    assert remedy in done.stderr
    assert done.stdout == ""
    assert len(list(aggbench.folder.iterdir())) == 2


@pytest.mark.parametrize(
    ("suite", "named", "remedy"),
    [
        ('{"strategies": ["fastest"]}', "fastest", "packed-rows"),
        ('{"strategies": ["packed-rows:lanes=5"]}', "lanes=5", "8, 16, 32"),
        ('{"symmetrize": "yes"}', "symmetrize", "boolean"),
        ('{"widths": {"from": 4}}', "widths", "a list"),
        ('{"ops": ["spmm"], "expr": ["gcn"]}', '"expr"', 'add that to "ops"'),
        ('{"experiments": [4]}', "number", '{"graphs"'),
    ],
)
def test_a_bad_suite_is_refused_with_no_gpu_too(aggbench, suite, named, remedy):
    (aggbench.folder / "mine.json").write_text(suite)

    done = aggbench.run_small("--suite", "mine.json")

    assert done.returncode == 2
    assert named in done.stderr
    assert remedy in done.stderr


def test_a_declined_case_is_recorded_and_is_no_failure(aggbench):
    (aggbench.folder / "wide.mtx").write_text(RECTANGULAR)

    done = aggbench.run_small("--graph", "wide.mtx", "--weights", "gcn,sum")

    assert done.returncode == 0
    statuses = [case["status"] for case in aggbench.report()["benchmarks"]]
    assert statuses == ["ok", "ok", "unsupported", "ok"]
    assert "square" in done.stdout


def test_a_run_that_measures_nothing_does_not_pass(aggbench):
    done = aggbench.run_small("--strategy", "packed-rows")

    assert done.returncode == 2
    assert "needs a GPU" in done.stderr


@pytest.mark.parametrize(
    ("strategy", "status", "reason"),
    [
        ("drops-an-edge", "wrong", "before timing"),
        ("skips-a-row", "wrong", "before timing"),
        ("rounds-to-tf32", "wrong", "before timing"),
        ("rounds-to-two-bf16", "wrong", "before timing"),
        ("keeps-first-input", "wrong", "after timing"),
        ("crashes", "crashed", "signal 11"),
        ("loses-context", "crashed", "illegal address"),
        ("hangs", "crashed", "--timeout"),
    ],
)
def test_a_failed_case_gets_no_time_and_costs_no_other(faulty, strategy, status, reason):
    done = faulty.run_small("--strategy", f"{strategy},cpu", "--timeout", 5)

    assert done.returncode == 1
    assert f"FAILED ({status})" in done.stdout
    cases = faulty.cases()
    assert len(faulty.report()["benchmarks"]) == 3
    assert cases[strategy]["status"] == status
    assert reason in cases[strategy]["reason"]
    assert cases[strategy]["samples_us"] == []
    assert cases[strategy]["speedup"] is None
    assert cases["cpu"]["status"] == "ok"


@pytest.mark.parametrize(
    ("strategies", "exit_code", "line"),
    [
        ("all", 0, "Out of memory: runs-out"),
        ("runs-out,cpu", 1, "FAILED (out_of_memory)"),
        ("all,runs-out", 1, "FAILED (out_of_memory)"),
    ],
)
def test_lack_of_memory_fails_a_strategy_that_was_named(faulty, strategies, exit_code, line):
    done = faulty.run_small("--strategy", strategies, "--benchmark_filter=/(runs-out|cpu)/")

    assert done.returncode == exit_code
    assert line in done.stdout
    case = faulty.cases()["runs-out"]
    assert (case["status"], case["reason"], case["samples_us"]) == ("out_of_memory", "no room", [])
    assert faulty.cases()["cpu"]["status"] == "ok"


def test_a_setting_that_nothing_has_memory_for_fails(faulty):
    # The baseline declines fp16, which leaves that setting to the strategy alone.
    done = faulty.run_small("--benchmark_filter=runs-out", "--precision", "fp32,fp16")

    assert done.returncode == 1
    assert done.stdout.count("FAILED (out_of_memory)") == 1


def test_a_case_with_no_time_is_not_paired_with_a_timed_one(faulty):
    """Google Benchmark's compare.py pairs rows by name, and then reads both times."""
    faulty.run_small("--strategy", "skips-a-row")

    timed, untimed = faulty.report()["benchmarks"]
    assert (timed["name"], timed["run_type"]) == (timed["run_name"], "iteration")
    assert (untimed["name"], untimed["run_type"]) == (untimed["run_name"] + "_wrong", "aggregate")


def test_interleaved_repetitions_survive_a_crash(faulty):
    faulty.run_small(
        *("--strategy", "crashes,loses-context,cpu", "--benchmark_repetitions=3"),
        "--benchmark_enable_random_interleaving=true",
    )

    assert len(faulty.report()["benchmarks"]) == 4
    assert faulty.cases()["cpu"]["repetitions"] == 3


def test_an_interrupted_run_keeps_its_finished_cases(faulty):
    process = faulty.start(
        *("run", "--graph", "grid:rows=3,cols=3", "--width", 4),
        *("--strategy", "cpu,hangs", "--out", "report.json"),
    )
    faulty.wait_for_journal("/cpu/")
    assert not faulty.report()["context"]["complete"]

    process.send_signal(signal.SIGINT)
    process.communicate(timeout=60)

    assert process.returncode == 130
    assert list(faulty.cases()) == ["slow-baseline", "cpu"]
    assert not faulty.report()["context"]["complete"]
