"""Strategies from shared libraries: those of tests/plugins, and the example."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
HOST = ROOT / "build/tests/plugins/libhost_plugin.so"
STREAMS = ROOT / "build/tests/plugins/libstream_plugin.so"
EXAMPLE = ROOT / "build/tests/plugins/libmine.so"


@pytest.fixture
def on_gpu(aggbench):
    aggbench.show_gpu()
    return aggbench


def test_a_plugin_is_verified_and_timed_beside_the_built_in_strategies(aggbench):
    assert aggbench.run_small("--plugin", HOST).returncode == 0
    cases = aggbench.cases()
    assert cases["cpu"]["status"] == cases["host"]["status"] == "ok"
    assert cases["host"]["real_time"] > 0
    assert cases["host"]["parameters"] == {"scale": 1}
    assert cases["host"]["plan_bytes"] > 4 * 300
    assert list(aggbench.report()["context"]["plugins"]) == ["spmm/host"]


def test_a_plugin_joins_the_strategies_that_are_named(aggbench):
    shutil.copy(HOST, aggbench.folder / "libhere.so")
    assert aggbench.run_small("--plugin", "libhere.so", "--strategy", "cpu").returncode == 0
    assert list(aggbench.cases()) == ["cpu", "host"]


def test_parameters_are_swept_and_a_wrong_variant_gets_no_time(aggbench):
    aggbench.environment["FLAW"] = "can-scale"
    assert aggbench.run_small("--plugin", HOST, "--strategy", "host:scale=1,2").returncode == 1
    cases = aggbench.cases()
    assert {name: case["status"] for name, case in cases.items()} == {
        "host:scale=1": "ok",
        "host:scale=2": "wrong",
    }
    assert cases["host:scale=2"]["samples_us"] == []


@pytest.mark.parametrize(
    ("flaw", "status", "reason", "exit_code"),
    [
        ("crashes", "crashed", "signal 11", 1),
        ("fails-to-plan", "crashed", "plan returned 7", 1),
        ("runs-out", "out_of_memory", "cannot allocate", 1),
        ("declines-all", "unsupported", "declines", 0),
        ("writes-to-x", "wrong", "it writes to its input", 1),
        ("writes-past-y", "wrong", "it writes past the end of its output", 1),
        ("plans-in-a", "wrong", "it writes to the matrix", 1),
        ("breaks-a", "wrong", "it writes to the matrix", 1),
    ],
)
def test_a_failing_plugin_costs_only_its_own_case(aggbench, flaw, status, reason, exit_code):
    aggbench.environment["FLAW"] = flaw
    assert aggbench.run_small("--plugin", HOST, "--strategy", "host,cpu").returncode == exit_code
    cases = aggbench.cases()
    assert (cases["host"]["status"], cases["host"]["samples_us"]) == (status, [])
    assert reason in cases["host"]["reason"]
    assert cases["cpu"]["status"] == "ok"


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"FLAW": "is-newer"}, "version 2 of the interface"),
        ({"FLAW": "crashes-on-loading"}, "signal 11"),
        ({"PLUGIN_NAME": "auto"}, "'auto', which is taken"),
        ({"PLUGIN_NAME": "all"}, "'all' is reserved"),
        ({"PLUGIN_NAME": "a/b"}, "the name 'a/b'"),
        ({"PLUGIN_NAME": ""}, "the name ''"),
        ({"PLUGIN_OP": "gemm"}, "operation 'gemm'"),
    ],
)
def test_an_unusable_plugin_is_refused_before_any_timing(aggbench, variables, message):
    aggbench.environment |= variables
    result = aggbench.run_small("--plugin", HOST)
    assert result.returncode == 2
    assert message in result.stderr
    assert not (aggbench.folder / "report.json").exists()


def test_a_file_that_is_no_plugin_is_refused(aggbench):
    maps = Path("/proc/self/maps").read_text().split()
    libc = next(word for word in maps if "/libc.so" in word)
    for path, message in [
        ("absent.so", "does not exist"),
        (ROOT / "README.md", "invalid ELF header"),
        (libc, "does not define aggbench_plugin"),
    ]:
        result = aggbench.run_small("--plugin", path)
        assert result.returncode == 2
        assert message in result.stderr


def test_a_report_is_not_resumed_with_another_build_of_its_plugin(aggbench):
    library = Path(shutil.copy(HOST, aggbench.folder))
    assert aggbench.run_small("--plugin", library).returncode == 0
    assert aggbench.run_small("--plugin", library, "--resume").returncode == 0
    library.write_bytes(library.read_bytes() + b"\0")
    result = aggbench.run_small("--plugin", library, "--resume")
    assert result.returncode == 2
    assert "its plugins" in result.stderr


def check(aggbench, *arguments):
    """The exit code, the counts of cases that passed, were declined and failed, and the faults."""
    result = aggbench("check", *arguments)
    counts = re.search(r"(\d+) passed, (\d+) declined, (\d+) failed\n", result.stdout)
    return (
        result.returncode,
        [int(count) for count in counts.groups()],
        result.stdout[counts.end() :],
    )


def test_check_passes_a_sound_plugin_and_counts_what_it_declines(aggbench):
    exit_code, (cases, *others), _ = check(aggbench, "--quick", "--plugin", HOST)
    assert (exit_code, others) == (0, [0, 0])
    assert cases > 40

    aggbench.environment["FLAW"] = "declines-odd-widths"
    exit_code, (passed, declined, failed), _ = check(aggbench, "--plugin", HOST, "--quick")
    assert (exit_code, passed + declined, failed) == (0, cases, 0)
    assert declined > 0

    aggbench.environment["FLAW"] = "declines-all"
    assert check(aggbench, "--plugin", HOST, "--quick")[:2] == (2, [0, cases, 0])


@pytest.mark.parametrize(
    ("flaw", "fault"),
    [
        ("skips-empty-rows", "no edges, fp32: in run 1, Y"),
        ("crashes-on-no-edges", "no edges, fp32: crashed"),
        ("can-scale", "mixed graph, fp32, scale=2: in run 1, Y"),
        ("varies", "mixed graph, fp32: it is declared repeatable"),
    ],
)
def test_check_finds_what_an_ordinary_run_does_not(aggbench, flaw, fault):
    aggbench.environment["FLAW"] = flaw
    assert aggbench.run_small("--plugin", HOST).returncode == 0
    exit_code, _, faults = check(aggbench, "--plugin", HOST, "--quick")
    assert exit_code == 1
    assert faults.startswith(f"  {fault}")


def test_check_finds_a_stray_write(aggbench):
    aggbench.environment["FLAW"] = "writes-to-x"
    exit_code, _, faults = check(aggbench, "--plugin", HOST, "--quick")
    assert exit_code == 1
    assert faults.startswith("  mixed graph, fp32: in run 1, it writes to its input")


def test_built_in_strategies_of_every_operation_pass_the_watch_that_a_plugin_brings(aggbench):
    listed = aggbench("list", "ops").stdout
    ops = sorted(set(re.findall(r"^([a-z][a-z-]+) ", listed, re.MULTILINE)) - {"op", "expr"})
    assert {"spmm", "gat-backward", "gcn-step"} <= set(ops)
    result = aggbench.run_small(
        "--plugin", HOST, "--op", ",".join(ops), "--benchmark_min_time=0.001"
    )
    assert result.returncode == 0
    cases = aggbench.report()["benchmarks"]
    assert {case["op"] for case in cases if case["status"] == "ok"} == set(ops)


def test_check_takes_built_in_strategies_of_other_operations(aggbench):
    exit_code, (passed, _, failed), _ = check(aggbench, "--op", "edge-softmax", "--quick")
    assert (exit_code, failed) == (0, 0)
    assert passed > 30


def test_check_sweeps_the_settings_of_an_operation(aggbench):
    aggbench.environment["PLUGIN_OP"] = "edge-softmax"
    aggbench.environment["FLAW"] = "fails-at-5-heads"
    result = aggbench("check", "--plugin", HOST, "--op", "edge-softmax:heads=4,5", "--quick")
    lines = result.stdout.splitlines()
    assert re.fullmatch(r"edge-softmax/host/heads=4: 0 passed, \d+ declined, 0 failed", lines[0])
    assert lines[1] == "edge-softmax/host/heads=5: 0 passed, 0 declined, 1 failed"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--plugin", EXAMPLE], "mine needs a GPU"),
        (["--op", "gat", "--strategy", "packed-rows"], "no strategy of --op gat"),
        (["--op", "gat:heads=9"], "heads"),
        (["--op", "gemm"], "operation 'gemm'"),
    ],
)
def test_check_refuses_what_it_cannot_try(aggbench, arguments, message):
    result = aggbench("check", *arguments)
    assert result.returncode == 2
    assert message in result.stderr


def test_the_example_builds_by_its_own_command_and_needs_a_gpu(aggbench):
    lines = (ROOT / "examples/plugin/mine.cu").read_text().splitlines()
    assert len(lines) < 60
    command = shlex.split(next(line for line in lines if " nvcc " in line).removeprefix("//"))
    for folder in ("include", "examples"):
        (aggbench.folder / folder).symlink_to(ROOT / folder)
    subprocess.run(
        [os.environ.get("CUDACXX", "nvcc"), *command[1:]], cwd=aggbench.folder, check=True
    )

    assert aggbench.run_small("--plugin", "libmine.so").returncode == 0
    assert aggbench.cases()["mine"]["reason"] == "needs a GPU"


def test_the_example_passes_the_battery_and_gets_a_speedup_on_a_gpu(on_gpu):
    assert check(on_gpu, "--plugin", EXAMPLE)[0] == 0
    assert on_gpu.run_small("--plugin", EXAMPLE, "--strategy", "mine:warps=1,32").returncode == 0
    assert on_gpu.cases()["mine:warps=32"]["speedup"] > 0


def test_only_work_on_the_given_stream_is_timed(on_gpu):
    result = on_gpu.run_small("--plugin", STREAMS, "--strategy", "streams:way=0,1,2,3,4,5,6,7")
    assert result.returncode == 1
    cases = on_gpu.cases()
    ways = (cases[f"streams:way={way}"] for way in range(8))
    given, forked, *strays, waits, overruns, faults = ways
    assert given["status"] == forked["status"] == "ok"
    for case in [*strays, waits]:
        assert (case["status"], case["samples_us"]) == ("wrong", [])
        assert "stream" in case["reason"]
    assert overruns["reason"].endswith("it writes past the end of its output")
    assert faults["status"] == "crashed"

    exit_code, counts, faults = check(on_gpu, "--plugin", STREAMS, "--strategy", "streams:way=2")
    assert (exit_code, counts) == (1, [0, 0, 1])
    assert "stream" in faults
