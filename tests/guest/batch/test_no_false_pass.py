import pytest

from winlab.errors import UnavailableError

CRASH = 0xC0000005

FAILURES = {
    "a line before a good one": ("python exit.py 3", 3),
    "a code whose low byte is 0": ("python exit.py 256", 256),
    "a negative code": (f"python exit.py {CRASH - 2**32}", CRASH),
    "the left of &&": ("python exit.py 3 && echo reached", 3),
    "both sides of ||": ("python exit.py 3 || python exit.py 4", 4),
    "the left of &": ("python exit.py 3 & rem", 3),
    "a handler that exits": ("python exit.py 3 || exit /b", 3),
    "a batch file by PATHEXT": ("bad", 300),
    "a called batch file": ("call bad.cmd", 300),
    "the line after a batch file": ('good\n"a folder\\spaced"\nif 1==1 good.bat\npython exit.py 3', 3),
    "the line after a new batch file": ("echo @echo new>new.bat\nnew\npython exit.py 3", 3),
    "a program that has become a batch file": ("echo @rem>python.bat\npython exit.py %OS:~0,0%0", 1),
    "that, beside a goto": ("echo @rem>python.bat\npython exit.py %OS:~0,0%0 || goto end\n:end", 1),
    "that, beside an exit": ("echo @rem>python.bat\nif 1==2 (exit) else python exit.py %OS:~0,0%0", 1),
    "a line within a block": ("if 1==1 (\n  python exit.py 3\n  echo reached\n)", 3),
    "an else": ("if 1==2 (echo no) else python exit.py 3", 3),
    "an early round of a loop": ("for %%c in (3 0) do python exit.py %%c", 3),
    "a line of a subroutine": ("call :sub\necho reached\n:sub\npython exit.py 3", 3),
    "a continued line": ("python exit.py ^\n  3", 3),
    "an open quote": ('python exit.py "3', 3),
    "a crash that `if errorlevel` misses": ("python exit.py -2\nif errorlevel 1 exit 1", 2**32 - 2),
    "a missing program": ("no-such-program", 9009),
    "a missing program in a pipe": ("no-such-program | rem", 255),
    "the start of a pipe": ("python exit.py 3 2>&1 | python exit.py 0", 3),
    "the middle of a pipe": ("echo text | python exit.py 256 | python exit.py 0", 256),
    "a batch file in a pipe": ("bad | python exit.py 0 && echo reached", 300),
    "a built-in in a pipe": ("if 1==1 (type nothing | python exit.py 0)", 1),
    "a block in a pipe": ("(python exit.py 3\necho text) | findstr text", 1),
    "copy from a file as if it were a folder": ('copy good.bat\\ "a folder"', 1),
    "copy that may not overwrite": ("copy /-Y good.bat bad.cmd", 1),
    "dir /s": ("dir /s nothing", 1),
    "choice": ("choice /c ab /d b /t 0", 2),
    "a program in a missing folder": ("nowhere\\program.exe", 3),
    "the end of a pipe": ("echo text | findstr other", 1),
    "cd": ("cd nowhere", 1),
    "pushd": ("pushd nowhere", 1),
    "copy": ("copy nothing elsewhere", 1),
    "move": ("move nothing elsewhere", 1),
    "ren": ("ren nothing other", 1),
    "type": ("type nothing", 1),
    "dir": ('dir "a folder\\nothing"', 1),
    "mkdir": ('mkdir "a folder"', 1),
    "rmdir": ("rmdir nowhere", 2),
    "del": ("del nowhere\\file", 1),
    "mklink": ("mklink link good.bat", 1),
    "a redirection": ("echo text > nowhere\\file", 1),
    "where": ("where no-such-program", 1),
    "start /wait": ("start /wait python exit.py 3", 3),
    "a missing label": ("goto nowhere", 1),
    "a block that is never closed": ("if 1==1 (", 255),
    "a line that is too long": ("echo " + "x" * 8200, 255),
}


@pytest.mark.parametrize(("script", "code"), FAILURES.values(), ids=FAILURES)
def test_the_step_ends_with_the_code_of(cmd, script, code):
    ended = cmd(f"{script}\necho reached")
    assert ended.code == code
    assert "reached" not in ended.lines


@pytest.mark.parametrize(
    ("way_out", "lines"),
    [("goto end", ["end"]), ("exit /b 0", []), ("exit", []), ("call :stop", []), ("call :end", ["end"] * 2)],
)
def test_a_statement_that_is_left_on_purpose_was_not_cut_short(cmd, way_out, lines):
    ended = cmd(f"cd .\npython exit.py %OS:~0,0%0 && {way_out}\n:end\necho end\nexit /b\n:stop\nexit 0")
    assert (ended.code, ended.lines) == (0, lines)


def test_a_pipelines_failure_can_be_handled_and_its_arguments_are_kept(cmd):
    ended = cmd(
        "python exit.py 3 | python exit.py 0 || echo handled\n"
        "python exit.py 4 | python exit.py 0\nif errorlevel 4 echo seen\n"
        'for %%w in (x) do python arguments.py "a|b" ^^ 5%% %%w | findstr a'
    )
    assert (ended.code, ended.lines, ended.warnings) == (0, ["handled", "seen", "a|b|^|5%|x"], [])


def test_a_failure_after_which_cmd_goes_on_is_a_warning_unless_it_was_handled(cmd):
    files = {
        "ci.bat": "@echo off\npython exit.py 5\npython exit.py 6 || echo handled\npython exit.py 7\n"
        "if errorlevel 1 echo seen\nrd nowhere 2>nul\nfindstr nothing ci.bat\ncopy nothing else\ncd .",
        "inner.bat": "@python exit.py 8 | cd .\n@cd .",
    }
    ended = cmd(
        "python exit.py 3 & cd .\nfor /f %%x in ('python exit.py 4') do echo %%x\nci\ncmd /c inner", files
    )
    assert ended.code == 0
    assert "`python exit.py 3` exited with 3, and cmd went on" in ended.warnings
    assert sorted(warning.split("`")[1] for warning in ended.warnings) == [
        "copy nothing else",
        *(f"python exit.py {code}" for code in (3, 4, 5, 8)),
    ]


def test_a_step_of_one_program_has_its_whole_code_and_its_arguments(cmd):
    assert cmd("python exit.py %CODE%", env={"CODE": "65536"}).code == 65536
    assert cmd('python arguments.py "a|b" 100%% %CD:~0,2%').lines == ["a|b|100%|C:"]


def test_chains_hold_in_batch_files_and_in_programs_that_start_cmd(cmd):
    files = {
        "chain.bat": "@python exit.py 3 && echo wrong\n@cd . || echo wrong",
        "shell.py": "import os, subprocess\n"
        "print(os.system('python exit.py 4 && echo wrong'))\n"
        "print(subprocess.call('cmd.exe /C \"cd . && python exit.py 5 && cd .\"'))\n"  # as CMake has Ninja do
        "print(subprocess.call('bad.cmd'))",
    }
    ended = cmd("chain\npython shell.py", files)
    assert (ended.code, ended.lines) == (0, ["4", "5", "300"])


@pytest.mark.parametrize(
    "line", ['powershell -Command "exit 7"', "echo a && call PowerShell.exe -File a.ps1"]
)
def test_a_script_that_names_powershell_is_unavailable(cmd, line):
    with pytest.raises(UnavailableError, match="Wine has no working"):
        cmd(line)


def test_powershell_fails_loudly_where_the_script_does_not_show_it(cmd):
    files = {"hidden.py": "import subprocess, sys; sys.exit(subprocess.call('powershell -Command exit'))"}
    ended = cmd("python hidden.py", files)
    assert ended.code == 50
    assert "real Windows" in ended.lines[0]


def test_with_windows_own_cmd_the_programs_that_failed_are_seen_from_outside(cmd):
    watch = r"""
import io, os
from guest.batch import ignored
from guest.crashes.job import WatchedJob
from guest.batch.wine import wines_own_cmd
line = "python exit.py 3 & findstr nothing exit.py & python hides.py"
job = WatchedJob(f"{wines_own_cmd()} /c {line}", os.getcwd(), os.environ, "dump")
list(job.output())
job.report(io.BytesIO())
print(*ignored.of_processes(job.failed_commands))
"""
    files = {"hides.py": "import subprocess, sys; subprocess.call([sys.executable, 'exit.py', '4'])"}
    assert cmd(watch, files, shell="agent").lines == ["`python.exe` exited with 3, and cmd went on"]
