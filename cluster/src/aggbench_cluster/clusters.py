"""Where the workers come from. Each has one GPU, and runs one task at a time."""

import logging
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dask
from distributed import Client, Nanny, Scheduler, Security, SpecCluster

from aggbench_cluster.errors import SweepError

# What a worker has and a task needs. A CPU worker has it too.
ONE_GPU = {"GPU": 1}

LOOPBACK = "127.0.0.1"
NO_DASHBOARD = {"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"}


def local_gpus() -> list[str]:
    """As CUDA_VISIBLE_DEVICES names them."""
    names = os.environ.get("CUDA_VISIBLE_DEVICES")
    if names is None and shutil.which("nvidia-smi"):
        query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
        listed = subprocess.run(query, capture_output=True, text=True, check=False)
        names = listed.stdout if listed.returncode == 0 else ""
    return list(dict.fromkeys((names or "").replace(",", " ").split()))


@contextmanager
def local_client(on_cpu: bool, worker_count: int | None) -> Iterator[Client]:
    gpus = [""] * (worker_count or 1) if on_cpu else local_gpus()
    if len(gpus) < (worker_count or 1):
        raise SweepError(
            f"each worker needs a GPU, and this machine shows {len(gpus)}; "
            "use --scheduler, --slurm, fewer --workers or --device cpu"
        )
    # Whoever can reach an open scheduler can run any command as its owner.
    security = Security.temporary()
    network = {"host": LOOPBACK, "protocol": "tls", "security": security, **NO_DASHBOARD}
    # A worker would log a task's error with a traceback, above the message that we make of it.
    worker = {"nthreads": 1, "resources": ONE_GPU, "silence_logs": logging.CRITICAL, **network}
    workers = {
        number: {"cls": Nanny, "options": {"env": {"CUDA_VISIBLE_DEVICES": gpu}, **worker}}
        for number, gpu in enumerate(gpus[:worker_count])
    }
    scheduler = {"cls": Scheduler, "options": {"port": 0, **network}}
    with (
        SpecCluster(workers, scheduler, security=security, silence_logs=logging.ERROR) as cluster,
        Client(cluster) as client,
    ):
        yield client


@contextmanager
def scheduler_client(address: str) -> Iterator[Client]:
    try:
        client = Client(address)
    except (OSError, ValueError) as error:
        raise SweepError(f"cannot reach the scheduler at {address}: {error}") from error
    with client:
        resources = client.run(lambda dask_worker: dask_worker.state.total_resources)
        # With none the sweep would wait for ever, and with two its graphs would share a card.
        if resources and {own["GPU"] for own in resources.values() if "GPU" in own} != {1}:
            raise SweepError(
                f"the workers of {address} must have one GPU each; start one for each card, with "
                "its CUDA_VISIBLE_DEVICES and --resources GPU=1"
            )
        yield client


def check_job(script: str) -> None:
    """Dask submits in the background, and would wait for ever on a job that Slurm refuses."""
    trial = subprocess.run(
        ["sbatch", "--test-only"], input=script, capture_output=True, text=True, check=False
    )
    if trial.returncode != 0:
        raise SweepError(f"Slurm refuses the job: {trial.stderr.strip()}; see --sbatch")


@contextmanager
def slurm_client(
    on_cpu: bool, job_count: int, sbatch_options: list[str], shared_folder: Path
) -> Iterator[Client]:
    try:
        from dask_jobqueue.slurm import SLURMCluster
    except ImportError as error:
        raise SweepError("--slurm needs dask-jobqueue; install aggbench-cluster[slurm]") from error
    if not shutil.which("sbatch"):
        raise SweepError("--slurm needs sbatch, which is not on PATH; run this on a login node")

    configured = dask.config.get("jobqueue.slurm")
    directives = [] if on_cpu else ["--gres=gpu:1"]
    with SLURMCluster(
        cores=1,  # The worker's threads. The job's cores are for aggbench.
        processes=1,
        job_cpu=configured["job-cpu"] or 8,
        memory=configured["memory"] or "32GiB",
        job_extra_directives=[*directives, *configured["job-extra-directives"], *sbatch_options],
        worker_extra_args=[*configured["worker-extra-args"], "--resources", "GPU=1"],
        scheduler_options={**configured["scheduler-options"], **NO_DASHBOARD},
        security=True,
        shared_temp_directory=shared_folder,
    ) as cluster:
        check_job(cluster.job_script())
        # Unlike scale(), this replaces a job that reaches its time limit.
        cluster.adapt(minimum_jobs=job_count, maximum_jobs=job_count)
        with Client(cluster) as client:
            yield client
