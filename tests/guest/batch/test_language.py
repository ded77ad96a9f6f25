"""Scripts that pass, and what cmd.exe's documentation says that they print."""

from textwrap import dedent

import pytest

SCRIPTS = {
    "a handled failure is forgotten": (
        """
        python exit.py 3 || echo handled
        good
        rd nowhere 2>nul || echo too
        call :sub || echo again
        exit /b 0
        :sub
        python exit.py 3
        """,
        ["handled", "good", "too", "again"],
    ),
    "the next line may test the error level": (
        """
        python exit.py 3
        rem why not
        if errorlevel 8 exit 1
        if %errorlevel%==3 (
        echo three
        good
        )
        """,
        ["three", "good"],
    ),
    "&& binds tighter than ||": (
        """
        python exit.py 1 && echo a || echo b
        cd . || echo c && echo d
        (cd nowhere 2>nul
        cd .) || echo no
        (cd .) && echo e
        """,
        ["b", "e"],
    ),
    "exit ends the step": (
        """
        echo a
        exit 0
        echo b
        """,
        ["a"],
    ),
    "comments and labels take their line": (
        """
        rem a && exit 1 (
        :: b | c
        goto end
        exit 2
        :end & exit 3
        echo (done)
        """,
        ["(done)"],
    ),
    "text in any script": (
        """
        set "word=héllo 世界"
        mkdir "%word%"
        cd "%word%"
        for %%f in (.) do echo %%~nxf
        echo %word:~-1%
        """,
        ["héllo 世界", "界"],
    ),
    "arguments arrive as written, even after other lines": (
        """
        cd .
        python arguments.py "a^b" 5%% ^& /?
        good 5%%
        """,
        ["a^b|5%|&|/?", "good 5%"],
    ),
    "batch files are called after do, by any name": (
        r"""
        set tool=good
        for %%n in (1 2) do %tool% %%n
        "a folder\spaced.bat" "x y"
        echo back
        """,
        ["good 1", "good 2", "spaced x y spaced.bat", "back"],
    ),
    "set": (
        """
        set a=one two
        set unset=
        set /a n=(2+3)*4, n%%=7, m=n-010
        echo [%a:two=2%] [%unset%] %n% %m%
        <nul set /p =no newline
        echo .
        echo line>file
        set /p read=<file
        set read
        """,
        ["[one 2] [] 6 -2", "no newline.", "read=line"],
    ),
    "setlocal and delayed expansion": (
        """
        set n=0
        setlocal enabledelayedexpansion
        for /l %%i in (1,2,5) do (
         set /a n+=%%i
         echo !n! %n%
        )
        endlocal
        echo %n% !n!
        """,
        ["1 0", "4 0", "9 0", "0 !n!"],
    ),
    "if": (
        r"""
        if /i "A"=="a" echo 1
        if 9 lss 10 echo 2
        if "9" lss "10" (echo no) else (echo 3)
        if exist "a folder\" if not defined nothing echo 4
        set test=1==1
        if %test% echo 5
        """,
        ["1", "2", "3", "4", "5"],
    ),
    "a name with parentheses within a block": (
        """
        set "P(x86)=a"
        if 1==1 (
          echo %P(x86)%
        )
        """,
        ["a"],
    ),
    "for": (
        """
        for %%f in (*.py) do echo %%~nf
        for /d %%d in (a*) do echo %%d
        for /r %%f in (s*.bat) do echo %%~xf
        for /f "tokens=2* delims=|" %%a in ('python arguments.py 1 2 3 4') do echo %%a "%%b"
        """,
        ["arguments", "exit", "a folder", ".bat", '2 "3|4"'],
    ),
    "subroutines": (
        """
        call :each a "b c"
        goto :eof
        :each
        if "%~1"=="" exit /b 0
        echo %~1
        shift
        goto each
        """,
        ["a", "b c"],
    ),
    "redirections and pipes": (
        """
        (
        echo one
        echo Two
        ) > file
        >>file echo three
        type file | findstr /i /b t | find /c /v ""
        findstr /n /r "^o.e$" file
        good piped | findstr /c:"good piped"
        """,
        ["2", "1:one", "good piped"],
    ),
    "files and folders": (
        r"""
        mkdir a\b
        copy *.py a\b >nul
        ren a\b\*.py *.txt
        move a\b\exit.txt a >nul
        pushd a
        del /s /q arg*
        dir /b
        popd
        rd /s /q a
        if not exist a echo gone
        """,
        ["b", "exit.txt", "gone"],
    ),
    "where": (
        """
        where /q python
        for /f %%p in ('where good') do echo %%~nxp
        """,
        ["good.bat"],
    ),
}


@pytest.mark.parametrize(("script", "lines"), SCRIPTS.values(), ids=SCRIPTS)
def test_cmd_behaves_as_on_windows(cmd, script, lines):
    ended = cmd(dedent(script))
    assert (ended.code, ended.lines) == (0, lines)


def test_a_called_file_keeps_cmds_own_rules(cmd):
    """It goes on after a failure, and never returns from a file that it names without `call`."""
    ended = cmd("lax\necho back", {"lax.bat": "@python exit.py 3\n@cd .\ngood\n@echo never"})
    assert (ended.code, ended.lines) == (0, ["good", "back"])


def test_a_file_may_leave_through_a_missing_label_and_run_the_rest_of_the_line(cmd):
    ended = cmd("shim\necho back", {"shim.cmd": "@goto #none# 2>nul || python arguments.py ran\n@echo never"})
    assert (ended.code, ended.lines) == (0, ["ran", "back"])


def test_a_syntax_error_names_its_line_and_runs_nothing(cmd):
    ended = cmd("echo first\necho a && && echo b")
    assert (ended.code, ended.lines) == (255, ["line 2 of the script: && was unexpected at this time."])


def test_choice_shift_del_and_copy_do_what_windows_does(cmd):
    script = r"""@echo off
        choice /c:abc /m "Which one" /d b /t:0
        echo %errorlevel%
        echo y| choice /n
        echo %errorlevel%
        choice /c aA /d a /t 0 2>nul
        echo %errorlevel%
        call :shifts 1 2 3 4
        echo r> r.x & echo w> w.x & attrib +r r.x
        del /a:-r *.x
        for %%f in (*.x) do echo %%f
        del /ar *.x
        for %%f in (*.x) do echo %%f stays
        echo a>a& echo b>b
        copy a+b text >nul & copy /b a+b b >nul
        for %%f in (text b) do echo %%~zf
        verify other 2>nul
        echo %errorlevel%
        exit /b 0
        :shifts
        shift /2
        shift /-1 2>nul
        echo %1 %2 %3
    """
    expected = ["Which one [A,B,C]?B", "2", "Y", "1", "255", "1 3 4", "r.x", "7", "3", "1"]
    assert cmd("checks", {"checks.bat": script}).lines == expected


SHORTCUTS = r"""
import subprocess, sys
def both(line):
    "With /d, the launcher leaves every line to the interpreter."
    short, long = (subprocess.run(f"cmd {switch}{line}", capture_output=True) for switch in ("", "/d "))
    assert (short.returncode, short.stdout, short.stderr) == (long.returncode, long.stdout, long.stderr), line
    print(short.returncode, short.stdout.decode().strip().partition(" 10.")[0])
both('/c "ver"')
for words in ('arguments.py a "b c"', "exit.py 300", "arguments.py %OS%", "arguments.py a && echo b"):
    both(f'/C "cd . && {sys.executable} {words} && cd ."')
both(r'/C "cd . && C:\absent.exe a && cd ."')
"""


def test_the_lines_that_the_launcher_runs_itself_end_as_in_the_interpreter(cmd):
    ended = cmd(SHORTCUTS, shell="python")
    expected = ["0 Microsoft Windows [Version", "0 a|b c", "300", "0 Windows_NT", "0 a", "b", "1"]
    assert ended.lines == expected
