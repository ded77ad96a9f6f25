"""What fails on stock Windows fails under Wine. One cell runs every check, to save time."""

import json
import subprocess
import uuid
from importlib.resources import files

import pefile
import psutil
import pytest

from scripts.build_wine_programs import MACHINES, build
from tests.running import WINLAB, wait_until, write_project
from winlab.machine.wine.prefix import runs_32_bits

CHECKS = r"""
import ctypes, json, msvcrt, os, shutil, sqlite3, subprocess, sys, tempfile, threading, _winapi
from pathlib import Path

def sized(length, folder=os.getcwd()):
    return os.path.join(folder, "x" * (length - len(folder) - 1))

def start(length):
    line = f'"{sys.executable}" -Sc pass '
    subprocess.check_call(line.ljust(length, "x"))

def ended_with_0():
    child = subprocess.Popen([sys.executable, "-Sc", "input()"], stdin=subprocess.PIPE)
    _winapi.TerminateProcess(child._handle, 0)
    assert child.wait() == 0

def ended_by_its_job():
    child, kernel32 = subprocess.Popen([sys.executable, "-Sc", "input()"], stdin=-1), ctypes.windll.kernel32
    kernel32.AssignProcessToJobObject(job := kernel32.CreateJobObjectW(None, None), int(child._handle))
    kernel32.TerminateJobObject(job, 0)
    assert child.wait() == 0

def ended_with_its_children():
    code = "import subprocess, sys; subprocess.call([sys.executable, '-Sc', 'print(flush=True); input()'])"
    child = subprocess.Popen([sys.executable, "-Sc", code], stdin=-1, stdout=-1)
    child.stdout.readline()
    subprocess.check_call(f"taskkill /PID {child.pid} /T /F", stdout=-3)
    reader = threading.Thread(target=child.stdout.read, daemon=True)
    reader.start(), reader.join(60)
    assert not reader.is_alive()

def script():
    Path("script.exe").write_text("#!/bin/sh\n")
    subprocess.check_call("script.exe")

def tar():
    subprocess.check_call(["tar", "czf", "a b.tgz", "checks.py"])
    assert subprocess.check_output('tar -tf "a b.tgz"', shell=True).split() == [b"checks.py"]

def print_to_a_pipe():
    said = subprocess.run([sys.executable, "-Sc", "print('\\xe9'); print('\\u2713')"], capture_output=True)
    assert said.stdout == b"\xe9\r\n" and b"UnicodeEncodeError" in said.stderr

def working_set():
    def pages():
        listed = (ctypes.c_size_t * 100_000)()
        assert ctypes.windll.kernel32.K32QueryWorkingSet(ctypes.c_void_p(-1), listed, ctypes.sizeof(listed))
        return listed[0]
    before, _ = pages(), b"x" * (4096 * 5000)
    assert 4900 < pages() - before < 5400

def renamed_while(use):
    folder = Path(tempfile.mkdtemp(dir="."))
    (folder / "deep").mkdir()
    shutil.copy("new/dep.dll", folder / "deep/other.dll")
    held = use(str(folder.absolute() / "deep/other.dll"))
    folder.rename(f"{folder}-moved")

def with_a_lock(use):
    name = tempfile.mktemp()
    Path(name).write_bytes(b"0123456789")
    with open(name, "r+b", 0) as own, open(name, "r+b", 0) as other:
        msvcrt.locking(own.fileno(), msvcrt.LK_NBLCK, 4)
        assert own.read(4) == b"0123" and own.seek(0) == 0 and own.write(b"ab") == 2 and own.seek(0) == 0
        use(own, other)

def database():
    one, other = (sqlite3.connect("a.db") for _ in range(2))
    one.executescript("create table t(n); insert into t values (1)")
    assert other.execute("select * from t").fetchall() == [(1,)]

results = {}
for name, code in json.load(open("checks.json")).items():
    try:
        exec(code)
        results[name] = "ok"
    except Exception as error:
        results[name] = getattr(error, "winerror", None) or type(error).__name__
print(json.dumps(results))
"""
ABSENT = "FileNotFoundError"
EXPECTED = {
    "a file of 259": ("Path(sized(259)).touch()", "ok"),
    "a file of 260": ("open(sized(260), 'w')", ABSENT),
    "a folder of 247": ("os.mkdir(sized(247))", "ok"),
    "a folder of 248": ("os.mkdir(sized(248))", 206),
    "a relative path": ("open('x' * 250, 'w')", ABSENT),
    "a long copy": ("_winapi.CreateFile(sized(270), 1 << 30, 0, 0, 2, 0, 0)", 3),
    "a long rename": ("Path('a').touch(); os.rename('a', sized(270))", 3),
    "a verbatim path": (r"os.makedirs('\\\\?\\' + sized(400, sized(250)))", "ok"),
    "a line of 32,766": ("start(32766)", "ok"),
    "a line of 32,767": ("start(32767)", 206),
    "a line of 40,000": ("start(40000)", 206),
    "/dev/null": ("open('/dev/null', 'w')", ABSENT),
    "/proc": ("open('/proc/cpuinfo')", ABSENT),
    "/tmp": ("open('/tmp/from-a-step', 'w')", ABSENT),
    "drive Z": ("os.listdir('Z:/etc')", 3),
    "Wine's own way to /": (r"os.listdir(r'\\?\unix\usr')", 3),
    "a program of Linux": ("subprocess.call('/bin/sh')", 2),
    "a script for Linux": ("script()", 193),
    "a time in a name": ("open('log-12:30:00.txt', 'w')", "OSError"),
    "a colon in a folder's name": ("os.mkdir('run-12:30')", 267),
    "a colon in a new name": ("Path('b').touch(); os.rename('b', 'c:\\b:c')", 123),
    "a stream": ("Path('ab:s').write_text('x'); assert Path('ab:s').read_text() == 'x'", "ok"),
    "replacing a hidden file": (
        "Path('h').touch(); os.system('attrib +h h'); open('h', 'w')",
        "PermissionError",
    ),
    "a dot file": (
        "Path('.d').touch(); open('.d', 'w'); assert not os.stat('.d').st_file_attributes & 2",
        "ok",
    ),
    "renaming a folder with an open file": ("renamed_while(open)", 5),
    "one with a loaded DLL": ("renamed_while(ctypes.CDLL)", "ok"),
    "reading locked bytes": ("with_a_lock(lambda own, other: other.read(1))", "PermissionError"),
    "writing them": ("with_a_lock(lambda own, other: other.write(b'x'))", "PermissionError"),
    "those beside them": ("with_a_lock(lambda own, other: (other.seek(4), other.read(4)))", "ok"),
    "unlocked ones": ("with_a_lock(lambda a, b: (msvcrt.locking(a.fileno(), 0, 4), b.read()))", "ok"),
    "SQLite's locks": ("database()", "ok"),
    "a function of Wine's own": ("ctypes.CDLL('ntdll').wine_get_version", "AttributeError"),
    "a DLL of Wine's own": ("ctypes.CDLL('wined3d')", ABSENT),
    "one of Windows that needs it": ("ctypes.CDLL('d3d9')", "ok"),
    "sort": ("assert os.popen('(echo b& echo C& echo a)| sort').read().split() == list('abC')", "ok"),
    "an old VC++ runtime": ("ctypes.CDLL('msvcr120.dll')", ABSENT),
    "OpenMP's": ("ctypes.CDLL('vcomp120.dll')", ABSENT),
    "DirectX's": ("ctypes.CDLL('d3dx9_43.dll')", ABSENT),
    "Wine's zlib": (r"open(r'C:\Windows\System32\zlib1.dll')", ABSENT),
    "the system's runtime": (r"open(r'C:\Windows\System32\vcruntime140.dll')", ABSENT),
    "a whole DLL": ("ctypes.CDLL('./new/user.dll').use()", "ok"),
    "a DLL that lacks a function": ("ctypes.CDLL('./old/user.dll')", 127),
    "that again": ("ctypes.CDLL('./old/user.dll')", 127),
    "a program that needs it": (r"assert subprocess.call(r'old\main.exe') == 0xC0000139", "ok"),
    "a whole program": (r"subprocess.check_call(r'new\main.exe')", "ok"),
    "a process that another ends with 0": ("ended_with_0()", "ok"),
    "one that its job ends with 0": ("ended_by_its_job()", "ok"),
    "taskkill /T": ("ended_with_its_children()", "ok"),
    "the code page of a pipe": ("print_to_a_pipe()", "ok"),
    "its own working set": ("working_set()", "ok"),
    "tar": ("tar()", "ok"),
    "the network's names": ("import socket; socket.gethostbyname(socket.gethostname())", "ok"),
}
EXPECTED["a whole DLL"] = EXPECTED.pop("a whole DLL")  # last, or its dep.dll would serve the others

MATRIX = r"""
matrix: {toolset: [llvm-19], python: [3.11]}
steps:
  - name: build
    run: |
      mkdir new old
      cl /nologo /LD new.c /Fenew\dep.dll
      cl /nologo /LD user.c new\dep.lib /Fenew\user.dll
      cl /nologo user.c new\dep.lib /Fenew\main.exe
      copy new\*.* old
      cl /nologo /LD old.c /Feold\dep.dll
      cl /nologo /LD /DMADE_UP new.c /Fekernel32.dll /link /implib:made-up.lib
      del kernel32.dll
      cl /nologo /DMADE_UP user.c made-up.lib new\dep.lib /Fenew\made-up.exe
  - {name: checks, run: python checks.py}
  - {name: made-up, run: new\made-up.exe}
"""
FILES = {
    "old.c": "__declspec(dllexport) int f(void) { return 0; }",
    "new.c": """
        #ifdef MADE_UP
        __declspec(dllexport) int NoSuchFunction(void) { return 0; }
        #else
        __declspec(dllexport) int f(void) { return 0; }
        __declspec(dllexport) int g(void) { return 0; }
        #endif
    """,
    "user.c": """
        __declspec(dllimport) int f(void), g(void), NoSuchFunction(void);
        __declspec(dllexport) int use(void) { return f(); }
        #ifdef MADE_UP
        #define g NoSuchFunction
        #endif
        int main(int count, char **arguments) { return count > 1 ? g() : f(); }
    """,
    "checks.py": CHECKS,
    "checks.json": json.dumps({name: code for name, (code, _) in EXPECTED.items()}),
}


@pytest.fixture(scope="module")
def ran(lab_run):
    return lab_run(MATRIX, files=FILES)


@pytest.mark.parametrize("name", EXPECTED)
def test_it_ends_as_on_stock_windows(ran, name):
    assert json.loads(ran.log("checks").splitlines()[0])[name] == EXPECTED[name][1]


def test_a_function_that_neither_wine_nor_windows_has_fails_the_cell(ran):
    assert (ran.cell["status"], ran.cell["cause"]) == ("failed", "dll-entry-point-missing")
    assert "NoSuchFunction" in ran.log("made-up")


def test_long_paths_can_be_turned_on_for_programs_that_take_them(lab_run):
    ran = lab_run(
        r"""
        matrix: {python: [3.11], long: [true, false]}
        machine: {long-paths: "${{ matrix.long }}"}
        steps:
          - {name: python, shell: python, run: "import os; os.makedirs('/'.join(['d' * 50] * 6))"}
        """
    )
    assert ran.cells["3.11_true"]["status"] == "passed"
    assert ran.cells["3.11_false"]["cause"] == "path-too-long"
    assert "long-paths: true" in ran.cells["3.11_false"]["failure"]["fix"]


OTHER_KINDS = r"""
matrix: {toolset: [llvm-19], program: [x86, dotnet, damaged]}
steps:
  - name: build
    when: {program: x86}
    run: |
      clang-cl --target=i686-windows-msvc /c /Zl /GS- x86.c
      lib /machine:x86 /def:kernel32.def
      link /entry:start /subsystem:console /safeseh:no x86.obj kernel32.lib
  - {name: start, run: "${{ matrix.program }}.exe"}
"""
OPENS_DEV_NULL = """
__declspec(dllimport) int ExitProcess(int), CreateFileA(char *, int, int, int, int, int, int);
void start(void) { ExitProcess(CreateFileA("/dev/null", 1 << 30, 7, 0, 3, 0, 0) != -1); }
"""


def test_a_program_of_a_kind_that_this_wine_cannot_start_is_not_the_users_failure(lab_run):
    dotnet = pefile.PE(data=files("installer._scripts").joinpath("t64.exe").read_bytes())
    dotnet.OPTIONAL_HEADER.DATA_DIRECTORY[14].VirtualAddress = 0x1000
    programs = {"dotnet.exe": bytes(dotnet.write()), "damaged.exe": "<html>", "x86.c": OPENS_DEV_NULL}
    ran = lab_run(OTHER_KINDS, files={**programs, "kernel32.def": "EXPORTS\nExitProcess\nCreateFileA"})
    x86, dotnet, damaged = ran.cells.values()
    assert x86["status"] == ("passed" if runs_32_bits() else "unavailable")
    assert runs_32_bits() or "wine32:i386" in x86["reason"]
    assert (dotnet["status"], ".NET" in dotnet["reason"]) == ("unavailable", True)
    assert (damaged["status"], damaged["steps"][-1]["exit_code"]) == ("failed", 193)


def test_a_process_that_is_killed_from_linux_fails_its_step(tmp_path):
    marker, log = uuid.uuid4().hex, tmp_path / "out/cells/3.11/wait.log"
    matrix = (
        f"{{matrix: {{python: [3.11]}}, steps: [{{name: wait, run: python wait.py {marker} && echo on}}]}}"
    )
    write_project(tmp_path, matrix, {"wait.py": "import time; print('waiting'); time.sleep(120)"})
    run = subprocess.Popen([*WINLAB, "run", "--json", "--out=out"], cwd=tmp_path, stdout=subprocess.PIPE)
    wait_until(lambda: log.exists() and "waiting" in log.read_text())
    (step,) = [p for p in psutil.process_iter(["cmdline"]) if marker in (p.info["cmdline"] or ())]
    step.terminate()
    (cell,) = json.loads(run.communicate()[0])["cells"]
    assert (cell["status"], cell["cause"], run.returncode) == ("failed", "killed", 1)


@pytest.mark.slow
@pytest.mark.parametrize("binary", MACHINES, ids=lambda binary: binary.name)
def test_each_binary_is_what_its_source_compiles_to(binary):
    assert build(binary) == binary.read_bytes()
