import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.running import WINLAB, run_matrix, wait_until, winlab, write_project

ROOT = Path(__file__).parents[3]
DASK = [sys.executable, "-m", "dask"]


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler, and two worker processes of one thread each."""
    file, quiet = tmp_path / "scheduler.json", {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    loopback = [
        "--host=127.0.0.1",
        "--no-dashboard",
        "--dashboard-address=127.0.0.1:0",
        f"--scheduler-file={file}",
    ]
    processes = [subprocess.Popen([*DASK, "scheduler", "--port=0", *loopback], **quiet)]
    try:
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        worker = [*DASK, "worker", "--nthreads=1", "--no-nanny", f"--local-directory={tmp_path}", *loopback]
        processes += [subprocess.Popen(worker, cwd=tmp_path, **quiet) for _ in range(2)]
        yield (
            ["--executor=dask", "--jobs=2", "--scheduler", json.loads(file.read_text())["address"]],
            processes[1:],
        )
    finally:
        for process in processes:
            process.kill()
            process.wait()


def essence(document):
    keys = ("id", "status", "cause", "fingerprint", "observed", "packages", "source", "warnings")
    return [
        (
            [cell[key] for key in keys],
            [(step["log"], step["exit_code"]) for step in cell["steps"]],
            [artifact["path"] for artifact in cell["artifacts"]],
        )
        for cell in document["cells"]
    ]


@pytest.mark.parametrize(
    "only",
    [["--only=python=3.11", "--only=toolset=llvm-19"], pytest.param([], marks=pytest.mark.slow)],
    ids=["two cells", "all"],
)
def test_the_demo_gives_the_same_results_as_on_threads_though_a_worker_is_killed(cluster, tmp_path, only):
    flags, workers = cluster
    on_threads = json.loads(winlab("run", "--json", *only, cwd=ROOT).stdout)
    command = [*WINLAB, "run", "--json", "--out", tmp_path / "out", *flags, *only]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as controller:

        def has_an_agent(worker):
            found = (each.info for each in psutil.process_iter(["ppid", "cmdline"]))
            return any(each["ppid"] == worker.pid and "guest" in (each["cmdline"] or ()) for each in found)

        busy = wait_until(lambda: next(filter(has_an_agent, workers), None))
        os.kill(busy.pid, signal.SIGKILL)
        on_dask = json.loads(controller.stdout.read())
    assert controller.returncode == 0
    assert essence(on_dask) == essence(on_threads)
    for cell in on_dask["cells"]:
        stored = [step["log"] for step in cell["steps"]] + [each["path"] for each in cell["artifacts"]]
        assert all((tmp_path / "out" / path).stat().st_size for path in stored)


def test_warnings_come_back_from_a_worker(cluster, tmp_path):
    ran = run_matrix(tmp_path / "p", "steps: [{name: both, run: cmd /c exit 7 & cmd /c exit 0}]", *cluster[0])
    (warning,) = ran.cell["warnings"]
    assert (ran.cell["status"], "cmd /c exit 7" in warning) == ("passed", True)


def test_a_scheduler_without_the_executor_is_bad_input(tmp_path):
    write_project(tmp_path, "steps: [{run: echo}]")
    done = winlab("run", "--scheduler", "127.0.0.1:1", cwd=tmp_path)
    assert (done.returncode, "go together" in done.stderr) == (2, True)
