"""A step that fails because of Wine is `unavailable`. One that only touches a limit is judged as ever."""

import pytest

from winlab.diagnosis.wine_limits import limit_behind
from winlab.results.records import StepResult

SCRIPT = """
import _winapi, contextlib, ctypes, os, subprocess, sys
case = sys.argv[1]
if case == "symlink": os.symlink("a", "b")
if case == "junction": os.mkdir("d"); _winapi.CreateJunction("d", "j")
if case == "mklink": subprocess.run("mklink /J j d", shell=True, check=True, capture_output=True)
if case == "powershell": subprocess.check_call(["powershell", "-c", "exit 0"])
if case == "lookup": ctypes.windll.kernel32.GetMemoryErrorHandlingCapabilities
if case == "stub": ctypes.CDLL(r"C:\\windows\\system32\\ucrtbase.dll").csqrt()
if case == "dll":
    extension = open(sys.prefix + "/DLLs/_queue.pyd", "rb").read()
    open("x.dll", "wb").write(extension.replace(b"KERNEL32.dll", b"dbgmodel.dll"))
    ctypes.CDLL("./x.dll")
if case == "import":
    extension = open(sys.prefix + "/DLLs/_uuid.pyd", "rb").read()
    open("y.dll", "wb").write(extension.replace(b"UuidCreateSequential", b"UuidCreateSequentiaX"))
    ctypes.CDLL("./y.dll")
if case == "break":
    child = subprocess.Popen([sys.executable, "-c", "input()"], stdin=-1, creationflags=0x200)
    child.send_signal(1)
if case == "typo": ctypes.windll.kernel32.CreateFiel
if case == "touched":
    subprocess.call(["powershell", "-c", "exit 1"])
    with contextlib.suppress(OSError): os.symlink("a", "b")
    assert 1 + 1 == 3
"""
LIMITS = {
    "symlink": "no symbolic links",
    "junction": "no junctions",
    "mklink": "or junctions",
    "powershell": "no working powershell",
    "dll": "no dbgmodel.dll",
    "import": "y.dll imports UuidCreateSequentiaX from RPCRT4.dll, which Wine lacks",
    "break": "cannot send Ctrl-Break",
    "lookup": "kernel32.dll lacks GetMemoryError",
    "stub": "ucrtbase.dll lacks csqrt",
}


@pytest.fixture(scope="module")
def ran(lab_run):
    matrix = f"""
        matrix: {{python: [3.11], case: [{", ".join(LIMITS)}, typo, touched]}}
        steps: [{{name: test, run: "python t.py ${{{{ matrix.case }}}}"}}]
    """
    return lab_run(matrix, files={"t.py": SCRIPT})


@pytest.mark.parametrize("case", LIMITS)
def test_the_reason_has_the_limit_and_the_way_past_it(ran, case):
    cell = ran.cells[f"3.11_{case}"]
    assert cell["status"] == "unavailable"
    assert LIMITS[case] in cell["reason"]
    assert "--lab github" in cell["reason"]
    assert ran.log("test", cell["id"])


@pytest.mark.parametrize("case", ["typo", "touched"])
def test_the_users_own_failure_stays_one(ran, case):
    assert ran.cells[f"3.11_{case}"]["status"] == "failed"


LINK = "OSError: [WinError 1314] Privilege not held: 'a' -> 'b'"
FORMS = {
    "pytest": "____ test_{n} ____\n\n>   work()\n_ _ _ _ _ _ \n\nE   {line}\n\nt.py:3: Error\n",
    "pytest, short": "FAILED t.py::test_{n} - {line}\n",
    "pytest, in lines": "=== FAILURES ===\nC:\\t.py:{n}: {line}\n",
    "pytest, in colour": "\x1b[31m____ test_{n} ____\x1b[0m\n\x1b[1m\x1b[31mE   {line}\x1b[0m\n\nt.py:3\n",
    "unittest": "=========\nERROR: test_{n} (t.T)\n---------\nTraceback (most recent call last):\n{line}\n\n",
    "CTest": "    Start {n}: t\n{n}/2 Test #{n}: t ....***Failed    0.01 sec\n{line}\n\n",
}


def limit_of(tmp_path, text, link="b"):
    log = tmp_path / "test.log"
    log.write_text(text)
    log.with_suffix(".wine.json").write_text(f'[{{"kind": "symlink", "path": "{link}", "name": ""}}]')
    return limit_behind(StepResult(name="test", exit_code=1, seconds=1, log="test.log"), log, [])


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("other", [LINK, "AssertionError: 2 != 3"])
def test_a_limit_hides_no_other_failed_test(tmp_path, form, other):
    text = "".join(FORMS[form].format(n=n, line=line) for n, line in enumerate([other, LINK], 1))
    assert bool(limit_of(tmp_path, text)) == (other == LINK)


def test_an_exception_that_a_limit_caused_counts(tmp_path):
    text = f"{LINK}\n\nThe above exception was the direct cause of the following exception:\n\nRuntimeError\n"
    assert limit_of(tmp_path, text)


def test_pytests_own_link_is_no_limit(tmp_path):
    assert not limit_of(tmp_path, "E   assert 'symlink' == 'file'\n", link="test_kindcurrent")


def test_a_query_that_wine_does_not_know_is_a_limit(tmp_path):
    refusal = "OSError: [WinError 87] Invalid parameter"
    assert limit_of(tmp_path, f"{refusal}: '(originated from NtQueryVirtualMemory)'\n")
    assert not limit_of(tmp_path, f"{refusal}: 'a.txt'\n")
