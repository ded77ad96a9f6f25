"""Replaces the programs of a Wine prefix that report success falsely, and adds those that it lacks."""

import io
import re
import shutil
import zipfile
from collections.abc import Callable, Sequence
from importlib.resources import files
from pathlib import Path
from subprocess import Popen

from winlab.guest.batch.wine import INTERPRETER, STUB_MARK, WINES_OWN_CMD

Start = Callable[[Sequence[str]], Popen[bytes]]  # starts a Windows program in the prefix

CMD = Path(__file__).with_name("launchers") / "cmd.exe"

# Each line leaves with its own code if cmd has that fault. A sound cmd reaches the last.
_PROBE = r"""@echo off
cmd /c exit 1 && exit 11
cmd /c exit 0 || exit 12
call cmd /c exit 300
if not "%errorlevel%"=="300" exit 13
call :bare_exit
if not "%errorlevel%"=="301" exit 14
(call )
if errorlevel 1 exit 15
cd no\such\folder && exit 16
copy no-such-file elsewhere && exit 17
echo text > no\such\folder\file && exit 18
chcp 65001
set "letter=é"
if not "%letter:~1%"=="" exit 19
exit 77
:bare_exit
cmd /c exit 301
exit /b
"""
_SOUND = 77

_OURS = ("find", "findstr", "sort", "where", "tar")

# Stubs in Wine 8. Each says so in its own text, so one that a later Wine has filled in is left alone.
_SUSPECTS = (
    "arp cacls certutil dism fc icacls mshta netsh regini robocopy sdbinst setx shutdown subst systeminfo "
    "tasklist wevtutil"
)

# Programs of stock Windows that Wine may lack. A step that needs one must not be told that it made it up.
_ABSENT = (
    "bitsadmin clip comp compact curl driverquery forfiles getmac makecab manage-bde msg nslookup openfiles "
    "pnputil powercfg query replace route runas takeown timeout tracert tree.com typeperf tzutil "
    "waitfor scp ssh ssh-keygen"
)

# For WINEDLLOVERRIDES: without it, Wine runs its own copy of a program whatever system32 holds.
OVERRIDE = ",".join(f"{name}.exe" for name in ("cmd", *_OURS, *_SUSPECTS.split())) + "=n,b"


def install(drive_c: Path, python: str) -> None:
    """`python` is where the agent's program will be."""
    shebang = f"#!{python} -m {INTERPRETER}\n"
    system = drive_c / "windows" / "system32"
    for folder in (system, system.with_name("syswow64")):
        for program in folder.glob("*.exe"):
            if program.stem == "cmd" and (system / f"{WINES_OWN_CMD}.exe").exists():
                program.write_bytes(cmd_for(python))
            elif program.stem in _OURS:
                _replace(program, shebang)
            elif program.stem in _SUSPECTS.split() and re.search(b"stub", program.read_bytes(), re.I):
                _replace(program, shebang, STUB_MARK)
        for program in folder.glob("WindowsPowerShell/*/powershell.exe"):
            _replace(program, shebang, STUB_MARK)
    for name in _OURS:  # Wine lacks some of them
        _replace(system / f"{name}.exe", shebang)
    for name in _ABSENT.split():
        if not (program := system / (name if "." in name else f"{name}.exe")).exists():
            _replace(program, shebang, STUB_MARK)


def cmd_for(python: str) -> bytes:
    """cmd.exe, with the command of its interpreter in the room that it has for one."""
    mark, command = (
        text.encode("utf-16-le") for text in ("<interpreter>", f'"{python}" -m {INTERPRETER} cmd.exe ')
    )
    return CMD.read_bytes().replace(mark.ljust(len(command), b"\0"), command)


def set_aside_if_faulty(drive_c: Path, start: Start, python: str) -> None:
    """Keep Wine's cmd.exe under another name, which tells `install` to replace it."""
    if not _cmd_is_sound(drive_c, start, python):
        system = drive_c / "windows" / "system32"
        shutil.copyfile(system / "cmd.exe", system / f"{WINES_OWN_CMD}.exe")


def _cmd_is_sound(drive_c: Path, start: Start, python: str) -> bool:
    probe = drive_c / "probe.cmd"
    probe.write_text(_PROBE, encoding="utf-8", newline="\r\n")
    # With a hidden console, as a step has: `chcp` needs one.
    run = (
        r"import subprocess, sys; sys.exit(subprocess.call(r'cmd /d /c C:\probe.cmd', creationflags=1 << 27))"
    )
    with start([python, "-c", run]) as process:
        process.wait()  # not for the end of its output: Wine's services keep the pipes open
    probe.unlink()
    return process.returncode == _SOUND


def _replace(program: Path, shebang: str, mark: bytes = b"") -> None:
    """The launcher of console scripts. It finds its command just ahead of an archive at its own end."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as empty:
        empty.comment = mark
    launcher = files("installer._scripts").joinpath("t64.exe").read_bytes()
    program.write_bytes(launcher + shebang.encode() + archive.getvalue())
