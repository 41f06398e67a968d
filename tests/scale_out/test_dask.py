"""A real Dask scheduler and two workers, each a process on loopback."""

import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import pytest
from cli_runner import write_rows
from distributed import Client
from networks import random_case
from paper_values import TEST_X, TEST_Y, paper_network

from rbfhil import Campaign, On, ToolError, assess, run

LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


@contextmanager
def started_cluster(folder, worker_count):
    """The client, the scheduler and the workers. They import from `folder` before all else."""
    contact = "--scheduler-file", folder / "scheduler.json"
    with ExitStack() as stack:

        def start(role, *options):
            command = sys.executable, "-m", f"distributed.cli.dask_{role}", *LOOPBACK, *contact
            process = subprocess.Popen([*command, *options], cwd=folder, stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port", "0")
        workers = [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(worker_count)]
        with Client(scheduler_file=str(contact[1]), timeout=120, set_as_default=False) as client:
            client.wait_for_workers(worker_count, timeout=120)
            yield client, scheduler, workers


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with started_cluster(tmp_path_factory.mktemp("dask"), 2) as (client, _, workers):
        yield client, workers


def test_a_cluster_gives_the_local_assessment(cluster):
    campaign = Campaign(*random_case(5, 1, 2, groups=2, rows=6, most_copies=1), lanes=1)
    before = sum(tasks_done(cluster[0]).values())
    remote = assess(campaign, injections=1000, scheduler=cluster[0].scheduler.address)
    assert remote.to_dict() == assess(campaign, injections=1000).to_dict()
    assert sum(tasks_done(cluster[0]).values()) > before + 1


def tasks_done(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


@pytest.mark.parametrize(
    ("backend", "trials"), [("fixed", 200_000), ("float", 20_000), ("cxxrtl", 1500)]
)
def test_a_cluster_gives_the_local_result(cluster, backend, trials):
    client, _ = cluster
    campaign = Campaign(paper_network(9), TEST_X, TEST_Y, trials=trials)
    before = tasks_done(client)
    remote = run(campaign, On(backend, scheduler=client.scheduler.address))
    assert remote.tally.differences(run(campaign, On(backend, jobs=1)).tally) == []
    assert all(count > before[worker] for worker, count in tasks_done(client).items())


@pytest.mark.slow
def test_the_result_is_the_same_when_a_worker_dies(cluster):
    client, workers = cluster
    campaign = Campaign(*random_case(0, 4, 2, 20, rows=2500), trials=20_000)

    def kill_one_early(done, total):
        if 0.1 < done / total < 0.5:
            workers[0].kill()

    remote = run(campaign, On(scheduler=client.scheduler.address), progress=kill_one_early)
    assert workers[0].wait(timeout=10) != 0
    assert remote.tally.differences(run(campaign).tally) == []


def test_the_death_of_the_scheduler_is_explained(tmp_path):
    network, x, y = random_case(0, 4, 2, 20, rows=2500)
    network.save(tmp_path / "net.json")
    files = tmp_path / "net.json", write_rows(tmp_path / "rows.csv", network, x, y)
    with started_cluster(tmp_path, 1) as (client, scheduler, _):
        options = "--trials", "100000000", "--scheduler", client.scheduler.address
        command = sys.executable, "-m", "rbfhil", "campaign", *files, *options
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as campaign:
            while campaign.poll() is None and not any(tasks_done(client).values()):
                time.sleep(0.1)
            client.close()
            scheduler.kill()
            said = campaign.communicate()[1]
    assert campaign.returncode == 2
    assert said.splitlines()[-1].startswith("Error: The Dask scheduler has stopped")
    assert "Traceback" not in said


@pytest.mark.parametrize("theirs", ["changed", "unrelated"])
def test_workers_of_another_version_are_refused(tmp_path, theirs):
    root, package = Path(__file__).parents[2], tmp_path / "rbfhil"
    if theirs == "changed":
        for name in ("app", "boards", "hdl", "model", "sim"):
            shutil.copytree(root / name, package if name == "app" else package / name)
        with (package / "model" / "arithmetic.py").open("a") as source:
            source.write("CHANGED = True\n")
    else:
        package.with_suffix(".py").touch()
    with started_cluster(tmp_path, 1) as (client, _, _):
        with pytest.raises(ToolError, match="another version of rbfhil"):
            run(Campaign(paper_network(), TEST_X, TEST_Y), On(scheduler=client.scheduler.address))


def test_an_address_that_is_none_is_explained():
    with pytest.raises(ToolError, match="No Dask scheduler answers"):
        run(Campaign(paper_network(), TEST_X, TEST_Y), On(scheduler="nonsense://127.0.0.1"))


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["icarus", "amaranth"])
def test_local_jobs_share_a_slow_simulator(backend):
    network, x, y = random_case(0, 1, 1, 1, rows=1030, most_copies=1)  # two chunks of rows
    campaign = replace(Campaign(network, x, y, lanes=1), trials=2)
    assert run(campaign, On(backend, jobs=2)).tally.differences(run(campaign).tally) == []
