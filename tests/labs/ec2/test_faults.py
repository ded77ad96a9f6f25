"""Runs with a fault or a kill at a random point. `-m slow` runs all 200."""

import os
import random
import signal

import pytest

from tests.running import write_project
from tests.standins.aws import controller
from tests.standins.aws.cloud import VirtualClock
from tests.standins.aws.labs import lab_text
from tests.standins.aws.wire import RefusalError
from winlab.images.prune import prune
from winlab.labs.ec2.baking import BAKE_LEASE
from winlab.results.folder import RunFolder

MATRIX = """
lab: lab.yml
matrix: {cell: [a, b, broken]}
steps:
  - {name: build, run: build}
  - {name: test, run: test, runs-on: gpu}
"""
CLEAN = {"a": ("passed", [0, 0]), "b": ("passed", [0, 0]), "broken": ("failed", [2])}
FAULTS = ["kill", "kill after", "kill", "kill after", "outage", "lost answer", "throttling", "interruption"]
REQUESTS = 72  # about as many as a clean run makes
ENDED_BY_SHUTDOWN = 0x40010004
IN_CI = (0, 1, 4, 7)


class Trial:
    """The world around one controller, in which `fault` strikes at the request with number `moment`."""

    def __init__(self, account, fault, moment):
        self.account, self.cloud, self.fault, self.moment = account, account.cloud, fault, moment
        self.requests, self.struck, self.refusals = 0, False, 0
        self.finished, self.repeated = {}, []
        account.start_over(VirtualClock())
        self.cloud.boot_seconds, self.cloud.lag_seconds = 6, 1
        self.cloud.before, self.cloud.after = self._before, self._after
        self.cloud.answers = {"guest:Step": self._step, "guest:Ended": self._ended, "guest:Bake": self._bake}
        self.cloud.allowed |= set(self.cloud.answers)

    def run(self, project):
        self._pid = controller.fork(self.cloud, project)
        status = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        self.refusals = 0
        assert status in (0, 3, -signal.SIGKILL)
        return {cell.id: cell for cell in RunFolder(project / "out").read().cells}

    def _before(self, action, params):
        self.requests += 1
        if self._is_due(action):
            if self.fault == "kill":
                self._strike(kill=True)
                raise RefusalError("Unavailable")
            if self.fault in ("outage", "throttling"):
                self._strike()
                self.refusals = 10**6 if self.fault == "outage" else 8
            if self.fault == "interruption" and (running := self.cloud.running()):
                self._strike()
                self.cloud.interrupt(running[self.moment % len(running)].id)
        if self.refusals and not action.startswith("guest:"):
            self.refusals -= 1
            raise RefusalError("Unavailable" if self.fault == "outage" else "RequestLimitExceeded")

    def _after(self, action, params):
        if self._is_due(action) and self.fault in ("kill after", "lost answer"):
            self._strike(kill=self.fault == "kill after")
            raise RefusalError("InternalError")

    def _is_due(self, action):
        only_aws = self.fault in ("outage", "throttling", "lost answer")
        return (
            not self.struck and self.requests > self.moment and not (only_aws and action.startswith("guest:"))
        )

    def _strike(self, kill=False):
        self.struck = True
        if kill:
            os.kill(self._pid, signal.SIGKILL)

    def _step(self, told):
        if told["cell"] in self.finished:
            self.repeated.append(told)
        if told["machine"] not in [instance.id for instance in self.cloud.running()]:
            return ENDED_BY_SHUTDOWN if self.moment % 2 else None
        return 2 if told["cell"] == "broken" else 0

    def _ended(self, told):
        if told["result"]["status"] != "error":
            self.finished[told["result"]["id"]] = told["result"]

    def _bake(self, told):
        return self.account.image(told["name"], told["tags"])


def outcomes(results):
    return {name: (cell.status, [step.exit_code for step in cell.steps]) for name, cell in results.items()}


@pytest.mark.parametrize(
    "seed", [pytest.param(seed, marks=[pytest.mark.slow] * (seed not in IN_CI)) for seed in range(200)]
)
def test_nothing_outlives_its_expiry_and_no_finished_result_is_lost(
    labs, account, tmp_path, monkeypatch, seed
):
    monkeypatch.setenv("WINLAB_ACCEPT_TERMS", "nvidia")
    chance, fault, requests = random.Random(seed), FAULTS[seed % len(FAULTS)], REQUESTS
    for attempt in range(20):
        project = tmp_path / str(attempt)
        monkeypatch.setenv("WINLAB_HOME", str(tmp_path / f"home-{attempt}"))
        write_project(project, MATRIX, {"lab.yml": lab_text(machines=2, gpu_machines=1)})
        trial = Trial(account, fault, chance.randrange(requests))
        results = trial.run(project)
        if trial.struck:
            break
        requests = trial.requests  # the run had ended before that moment
    assert trial.struck

    if fault in ("lost answer", "throttling", "interruption"):
        assert outcomes(results) == CLEAN
        assert not account.cloud.running()
    else:
        finished = dict(trial.finished)
        if chance.random() < 0.5:  # the user comes back only after the machines have gone
            account.cloud.clock.sleep(3600)
            account.run_reaper()
        results = trial.run(project)
        assert outcomes(results) == CLEAN
        assert {name: results[name].model_dump(mode="json") for name in finished} == finished
    assert not trial.repeated

    prune(labs.open().sites()[0], unused_for=0)
    account.cloud.clock.sleep(BAKE_LEASE)
    account.run_reaper()
    assert not account.leftovers()


def test_a_step_that_the_shutdown_of_a_spot_machine_ended_runs_again(labs, account, tmp_path, monkeypatch):
    def interrupt_the_first_step(action, told):
        if action == "guest:Step" and not trial.struck:
            trial.struck = True
            account.cloud.interrupt(told["machine"])

    monkeypatch.setenv("WINLAB_ACCEPT_TERMS", "nvidia")
    write_project(tmp_path / "project", MATRIX, {"lab.yml": lab_text(machines=1, gpu_machines=1)})
    trial = Trial(account, "interruption", moment=1)  # an odd one, so that the step has an exit code
    account.cloud.before = interrupt_the_first_step
    assert outcomes(trial.run(tmp_path / "project")) == CLEAN
    assert trial.struck
