"""aggbench-cluster, with real Dask workers on loopback that run the program on the CPU."""

import json
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from distributed import LocalCluster

from conftest import BRIEFLY, Program

GRIDS = [f"grid:rows={rows},cols=3" for rows in range(2, 6)]


@pytest.fixture
def cluster(faulty):
    program = Program(Path(sys.executable).with_name("aggbench-cluster"), faulty.folder)
    program.environment["PATH"] = f"{faulty.folder}:{program.environment['PATH']}"
    (faulty.folder / "aggbench").symlink_to(faulty.binary)
    return program


def sweep(*arguments, graphs=GRIDS):
    return [*BRIEFLY, "--out", "report.json", "--graph", ",".join(graphs), *arguments]


def on_cpu(*arguments, graphs=GRIDS):
    return sweep("--device", "cpu", *arguments, graphs=graphs)


def write_script(path, body):
    path.write_text(f"#!/bin/bash\n{body}\n")
    path.chmod(0o755)


def wait_for_a_run_midway(program, process):
    """Returns a run of aggbench that has finished its `cpu` case, and that case."""
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        for run in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.Error, FileNotFoundError):
                part = next((word[6:] for word in run.cmdline() if word.startswith("--out=")), "-")
                cases = [case for case in program.journal_cases(part) if case["strategy"] == "cpu"]
                if cases and run.parent().name() != "aggbench":
                    return run, cases[0]
        time.sleep(0.02)
    process.kill()
    pytest.fail(f"no run got midway: {process.communicate()[1]}")


def assert_is_whole(program, graphs, finished_case):
    report = program.report()
    assert report["context"]["complete"]
    assert [(case["graph"], case["variant"], case["status"]) for case in report["benchmarks"]] == [
        (graph, variant, "ok") for graph in graphs for variant in ["slow-baseline", "cpu", "sleeps"]
    ]
    assert all(case["speedup"] for case in report["benchmarks"])
    assert finished_case["samples_us"] in [case["samples_us"] for case in report["benchmarks"]]
    assert not (program.folder / "report.json.parts").exists()


def test_a_worker_killed_midway_costs_no_finished_case(cluster):
    cluster.environment["SLEEP_MS"] = "150"
    process = cluster.start(*on_cpu("--workers", 2, "--strategy", "cpu,sleeps"))

    run, finished_case = wait_for_a_run_midway(cluster, process)
    run.parent().kill()
    stdout, stderr = process.communicate(timeout=200)

    assert process.returncode == 0, stderr
    assert_is_whole(cluster, GRIDS, finished_case)
    assert sum("resumed" in part for part in cluster.report()["context"]["merged"]) == 1
    assert "geometric mean" in stdout
    assert "INFO" not in stderr


def test_a_stopped_sweep_goes_on_when_repeated(cluster):
    cluster.environment["SLEEP_MS"] = "150"
    arguments = on_cpu("--strategy", "cpu,sleeps", graphs=GRIDS[:2])
    process = cluster.start(*arguments)
    run, finished_case = wait_for_a_run_midway(cluster, process)

    process.terminate()
    stderr = process.communicate(timeout=200)[1]
    assert (process.returncode, "Repeat the command" in stderr) == (130, True)
    assert not (cluster.folder / "report.json").exists()
    run.wait(timeout=10)
    done = cluster(*arguments)

    assert done.returncode == 0, done.stderr
    assert_is_whole(cluster, GRIDS[:2], finished_case)


def test_each_local_gpu_gets_a_worker_that_runs_one_graph_at_a_time(cluster, faulty):
    # With no GPU here, this notes what a run was given, and sends it to the CPU.
    write_script(
        cluster.folder / "spy",
        f"""[[ $1 == run ]] || exec {faulty.binary} "$@"
        mkdir "busy-$CUDA_VISIBLE_DEVICES" || exit 2
        echo "$CUDA_VISIBLE_DEVICES ${{OMP_NUM_THREADS-unset}} ${{*: -5:2}}" >> runs
        sleep 0.5
        {faulty.binary} "${{@/#0/cpu}}"
        rmdir "busy-$CUDA_VISIBLE_DEVICES"
        """,
    )
    cluster.environment["CUDA_VISIBLE_DEVICES"] = "3,GPU-abc"
    del cluster.environment["OMP_NUM_THREADS"]

    done = cluster(*sweep("--program", "./spy", "--strategy=cpu"))

    assert done.returncode == 0, done.stderr
    runs = set((cluster.folder / "runs").read_text().splitlines()[1:])
    assert runs == {"3 unset --device 0", "GPU-abc unset --device 0"}


def running_cluster(**options):
    return LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address="127.0.0.1:0", **options)


def test_a_running_scheduler_gives_the_cases_and_exit_codes_of_one_run(cluster, faulty):
    for name in ["a/same.txt", "b/same.txt", "-$(x) 'a|b'.txt"]:
        cluster.write_path_graph(f"graphs/{name}")
    (cluster.folder / "broken.mtx").write_text("%%MatrixMarket matrix")
    faulty.run_briefly("--graph", "graphs", "--strategy", "skips-a-row", out="alone.json")

    with running_cluster(resources={"GPU": 1}) as running:
        place = ("--scheduler", running.scheduler_address)
        misspelt = cluster(*on_cpu(*place, "--strategy", "cpus"))
        unfinished = cluster(*on_cpu(*place, "--strategy=cpu", graphs=["broken.mtx", GRIDS[0]]))
        assert not (cluster.folder / "report.json").exists()
        wrong = cluster(*on_cpu(*place, "--strategy", "skips-a-row", graphs=["graphs"]))

    assert (misspelt.returncode, unfinished.returncode, wrong.returncode) == (2, 2, 1)
    assert "'cpus'" in misspelt.stderr
    assert "broken: NOT FINISHED" in unfinished.stderr
    [kept] = (cluster.folder / "report.json.parts").iterdir()
    assert list(json.loads(kept.read_text())["graphs"]) == [GRIDS[0]]
    together, alone = (cluster.report(name)["benchmarks"] for name in ["report.json", "alone.json"])
    assert [case["name"] for case in together] == [case["name"] for case in alone]


def test_workers_that_do_not_stand_for_one_gpu_are_refused(cluster):
    with running_cluster() as running:
        done = cluster(*on_cpu("--scheduler", running.scheduler_address))

    assert done.returncode == 2
    assert "--resources GPU=1" in done.stderr


@pytest.fixture
def slurm(cluster):
    """Stands in for Slurm's commands: a job is a process group on this machine."""
    write_script(
        cluster.folder / "sbatch",
        """if [[ $1 == --test-only ]]; then
          ! grep -q nowhere || { echo "invalid partition" >&2; exit 1; }
          exit
        fi
        cp "$1" job.sh
        setsid bash -c "$(cat "$1")" > /dev/null 2>&1 &
        echo "Submitted batch job $!"
        """,
    )
    write_script(cluster.folder / "scancel", 'kill -- "-$1"')
    cluster.environment["DASK_JOBQUEUE__SLURM__INTERFACE"] = "lo"
    return cluster


def test_slurm_jobs_run_the_sweep(slurm):
    done = slurm(*on_cpu("--slurm", "--workers", 2, "--strategy=cpu", "--sbatch=--time=4:00:00"))

    assert done.returncode == 0, done.stderr
    assert list(slurm.report()["graphs"]) == GRIDS
    job = (slurm.folder / "job.sh").read_text()
    assert "#SBATCH --time=4:00:00" in job
    assert "tls://127.0.0.1" in job
    assert not list(slurm.folder.glob(".*")), "the keys are left behind"


def test_a_job_that_slurm_refuses_ends_the_sweep(slurm):
    done = slurm(*sweep("--slurm", "--sbatch=--partition=nowhere"))

    assert done.returncode == 2
    assert "invalid partition" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "each worker needs a GPU"),
        (["--require-speedup=2"], "each graph alone"),
        (["--program", "absent"], "no program absent"),
        (["--device=cpu", "--widht=8"], "unknown argument '--widht=8'"),
    ],
)
def test_bad_usage_is_refused_before_any_work(cluster, arguments, cause):
    done = cluster(*sweep(*arguments))

    assert done.returncode == 2
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
    assert not list(cluster.folder.glob("report*"))


def test_the_report_may_not_displace_a_graph(cluster):
    (cluster.folder / "edges.csv").write_text("0,1\n")

    refused = cluster("--device", "cpu", "--graph", "edges.csv", "--out", "edges.csv")

    assert refused.returncode == 2
    assert "edges.csv is a graph of this run" in refused.stderr
    assert (cluster.folder / "edges.csv").read_text() == "0,1\n"
