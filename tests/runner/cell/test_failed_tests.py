"""Which tests failed, and whether `expect` allows for them. pytest and unittest really run."""

import subprocess
import sys

import pytest

from winlab.planning.cell import Cell, Folder, Needs
from winlab.results.records import StepResult
from winlab.runner.cell.verdict import judge

TESTS = """
import unittest
class T(unittest.TestCase):
    def test_known(self): b"\\x81".decode("cp1252")
    def test_known_too(self): b"\\x8d".decode("cp1252")
    def test_new(self): self.assertEqual(1, 2)
    def test_passes(self): print("FAILED to connect")
"""
IDS = ("test_x.T::test_known", "test_x.T::test_known_too", "test_x.T::test_new")
CTEST = """
    Start 1: reads
1/4 Test #1: reads ............................***Failed    0.01 sec
UnicodeDecodeError: 'charmap' codec can't decode byte 0x81 in position 0: character maps to <undefined>
2/4 Test #2: fine .............................   Passed    0.00 sec
3/4 Test #3: off ..............................***Not Run (Disabled)   0.00 sec
4/4 Test #4: adds two .........................***Timeout   1.00 sec
The following tests FAILED:
"""


def verdict(folder, *logs, junit=None, expected="source-encoding"):
    steps = []
    for number, log in enumerate(logs):
        (folder / f"{number}.log").write_bytes(log.replace("\n", "\r\n").encode())
        steps.append(StepResult(name=f"s{number}", exit_code=1, seconds=0, log=f"{number}.log", junit=junit))
    return judge(Cell("cell", {}, Needs(), Folder(folder), (), expected=expected), steps, folder)


def printed(folder, command, tests=TESTS):
    (folder / "test_x.py").write_text(tests)
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "COLUMNS": "80"}
    done = subprocess.run(
        [sys.executable, "-m", *command], cwd=folder, env=env, capture_output=True, text=True
    )
    return done.stdout + done.stderr


@pytest.mark.parametrize(
    "command", ["unittest", "pytest -q", "pytest -v -rN --color=yes", "pytest --junitxml=r.xml"]
)
def test_expect_is_met_only_if_each_test_that_failed_has_its_cause(tmp_path, command):
    junit = "r.xml" if "junit" in command else None
    found = verdict(tmp_path, printed(tmp_path, command.split()), junit=junit)
    assert (found.status, found.cause, found.failure.tests) == ("failed", "source-encoding", IDS)
    assert found.reason.endswith("but not the failure of test_x.T::test_new")
    found = verdict(tmp_path, printed(tmp_path, [*command.split(), "-k", "known"]), junit=junit)
    assert (found.status, found.failure.tests) == ("reproduced", IDS[:2])


KNOWN = 'import pytest\ndef known(): b"\\x81".decode("cp1252")\n'
FIXTURE = "@pytest.fixture\ndef f():\n yield\n {}\ndef test(f): known()"
SUBTESTS = "def test(subtests):\n with subtests.test('a'): known()\n with subtests.test('b'): {}"


@pytest.mark.parametrize(
    ("tests", "flags", "status"),
    [
        (FIXTURE.format("assert 1 == 2"), "-q", "failed"),
        (FIXTURE.format("known()"), "-q", "reproduced"),
        (SUBTESTS.format("assert 1 == 2"), "-q", "failed"),
        (SUBTESTS.format("known()"), "-q", "reproduced"),
        ("def test_a(): known()\ndef test_b(): assert 1 == 2", "--tb=line -rs", "failed"),
        ("def test_a(): known()", "--tb=line -rs", "reproduced"),
        ("def test_a(): known()\ndef test_b(): pytest.exit('no database', 1)", "-q", "failed"),
    ],
)
def test_a_failure_that_has_no_name_of_its_own_counts_too(tmp_path, tests, flags, status):
    assert verdict(tmp_path, printed(tmp_path, ["pytest", *flags.split()], KNOWN + tests)).status == status


@pytest.mark.parametrize(
    ("log", "tests"),
    [
        (CTEST, ("adds two", "reads")),
        (
            "1: [ RUN      ] Sum.Adds\n1: [  FAILED  ] Sum.Adds (0 ms)\n1: [  FAILED  ] 1 test, listed",
            ("Sum::Adds",),
        ),
        ("test a::b ... FAILED\ntest a::c ... ok\ntest result: FAILED. 1 passed", ("a::b",)),
        (
            "FAIL: test_a (m.T) (i=1)\nERROR: test_b (m.T.test_b)\nFAILED (failures=1)",
            ("m.T::test_a (i=1)", "m.T::test_b"),
        ),
        ("ERROR t\\a.py - X\nFAILED t/b.py::test[x - y] - assert [1]", ("t.a", "t.b::test[x - y]")),
        ("FAILED: CMakeFiles/a.obj\nERROR: Failed building wheel (for.x)", ()),
    ],
)
def test_each_runners_output_names_its_tests(tmp_path, log, tests):
    assert verdict(tmp_path, log).failure.tests == tests


def test_expect_is_not_met_if_another_of_ctests_tests_or_a_later_step_failed(tmp_path):
    alone = CTEST.replace("***Timeout", "   Passed")
    assert verdict(tmp_path, alone).status == "reproduced"
    assert verdict(tmp_path, CTEST).reason.endswith("but not the failure of adds two")
    assert verdict(tmp_path, alone, "error: no licence").reason.endswith("but not the failure of the step s1")
