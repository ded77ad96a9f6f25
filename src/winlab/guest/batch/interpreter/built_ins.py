"""cmd's own commands, and what each does to the error level."""

import os
import re
import sys
import time
from collections.abc import Callable

from ..programs import BATCH
from ..syntax import split_built_in, split_program, words
from ..wine import system_program, wines_own_cmd
from . import files, flow, folders, variables
from .shell import CommandError, Shell
from .streams import run_program, signed, start_program
from .wildcards import folders_under, matches

# Programs on Windows, but commands of cmd in Wine.
WINE_BUILT_INS = ("choice", "more")

_START = re.compile(r'\s*(?:/d\s*("[^"]*"|\S+)|/(\w+)|("[^"]*"))', re.IGNORECASE)


def _echo(shell: Shell, rest: str) -> None:
    if rest.strip().lower() in ("on", "off"):
        shell.echo = rest.strip().lower() == "on"
    else:
        shell.say(rest[1:] if rest.strip() else f"ECHO is {'on' if shell.echo else 'off'}.")


def _pause(shell: Shell, _: str) -> None:
    shell.say("Press any key to continue . . . ")
    shell.read_line()


def _choice(shell: Shell, rest: str) -> None:
    """Its status is the position of the key, so even a valid choice counts as a failure."""
    options = {
        name.lower(): value.strip('"')
        for name, value in re.findall(r'/(cs|[cdmnt]):?\s*("[^"]*"|(?<=m:)[^"/]*|[^\s/"]*)', rest, re.I)
    }
    keys, default = options.get("c", "YN"), options.get("d", "")
    if "cs" not in options:
        keys, default = keys.upper(), default.upper()
    if not keys or len(set(keys)) < len(keys) or default not in keys or ("t" in options) != bool(default):
        raise CommandError("ERROR: Invalid syntax.", 255 if keys else 1)
    listed = "" if "n" in options else f"[{','.join(keys)}]?"
    shell.write(" ".join(filter(None, [options.get("m"), listed])))
    # A timeout on a keyboard is only waited out, since reading a line cannot be cut short.
    typed = "" if default and os.isatty(shell.streams[0]) else shell.read_line() or ""
    key = next((key for key in (typed if "cs" in options else typed.upper()) if key in keys), None)
    if key is None and options.get("t", "").isdecimal():
        time.sleep(int(options["t"]))
    shell.say(key or default)
    raise CommandError("", keys.index(key or default) + 1)


def _verify(shell: Shell, rest: str) -> None:
    """`verify other` is a common way to set the error level."""
    if not rest.strip():
        shell.say("VERIFY is off.")
    elif rest.strip().lower() not in ("on", "off"):
        raise CommandError("An incorrect parameter was entered for the command.")


def _start(shell: Shell, rest: str) -> None:
    child, switches, titled = shell.child({}), set(), False
    while (found := _START.match(rest)) and not (found[3] and titled):
        child.cwd = shell.path(found[1]) if found[1] else child.cwd
        switches.add((found[2] or "").lower())
        titled, rest = titled or bool(found[3]), rest[found.end() :]
    command = rest.strip()
    name, program = split_program(command)[0], None
    if not split_built_in(command):
        program = child.find(name)
        if program is None:
            raise CommandError(f"The system cannot find the file {name}.", 9059)
    if program is None or program.lower().endswith(BATCH):
        program, command = system_program("cmd"), f'cmd /s /c "{command}"'
    process = start_program(child, program, command)
    if switches & {"wait", "w"}:
        shell.errorlevel = signed(process.wait())


def _dir(shell: Shell, rest: str) -> None:
    """Wine's own lists the files, but may call an empty list a success."""
    names = [word for word in words(rest) if not word.startswith("/")]
    paths = [shell.path(name) for name in names]
    if "/s" in rest.lower():
        paths = [
            os.path.join(f, os.path.basename(p)) for p in paths for f in folders_under(os.path.dirname(p))
        ]
    if names and not any(map(matches, paths)):
        raise CommandError("File Not Found")
    _by_wine(shell, f"dir{rest}")


def _by_wine(shell: Shell, command: str) -> None:
    escaped = re.sub(r'("[^"]*")|([&|<>^()])', lambda found: found[1] or f"^{found[2]}", command)
    if status := run_program(shell, wines_own_cmd(), f"cmd /c {escaped}"):
        raise CommandError("", status)


def _ver(shell: Shell, rest: str) -> None:
    major, minor, build = getattr(sys, "getwindowsversion")()[:3]  # noqa: B009
    shell.say(f"\r\nMicrosoft Windows [Version {major}.{minor}.{build}]")


def _nothing(shell: Shell, rest: str) -> None:
    """For commands about a window, which a step does not have."""


_COMMANDS: dict[str, Callable[[Shell, str], None]] = {
    **dict.fromkeys(("break", "cls", "color", "rem", "title"), _nothing),
    **dict.fromkeys(("cd", "chdir"), folders.cd),
    **dict.fromkeys(("md", "mkdir"), folders.md),
    **dict.fromkeys(("rd", "rmdir"), folders.rd),
    **dict.fromkeys(("del", "erase"), files.del_),
    **dict.fromkeys(("ren", "rename"), files.ren),
    "choice": _choice,
    "copy": files.copy,
    "dir": _dir,
    "echo": _echo,
    "endlocal": variables.endlocal,
    "exit": flow.exit_,
    "goto": flow.goto,
    "mklink": files.mklink,
    "move": files.move,
    "path": variables.path,
    "pause": _pause,
    "popd": folders.popd,
    "prompt": variables.prompt,
    "pushd": folders.pushd,
    "set": variables.set_,
    "setlocal": variables.setlocal,
    "shift": flow.shift,
    "start": _start,
    "type": files.type_,
    "ver": _ver,
    "verify": _verify,
}
_NEVER_TOUCH_ERRORLEVEL = ("break", "cls", "echo", "endlocal", "goto", "pause", "popd", "rd", "rem", "rmdir")
_KEEP_ERRORLEVEL_ON_SUCCESS = ("shift", "start", "title")
_CLEAR_ERRORLEVEL_ONLY_IN_CMD_FILES = ("path", "prompt", "set")


def run_built_in(shell: Shell, name: str, rest: str) -> int:
    status = _status_of(shell, name, rest)
    in_cmd_file = shell.frame is not None and shell.frame.parameters.file.lower().endswith(".cmd")
    keeps = name in _KEEP_ERRORLEVEL_ON_SUCCESS or (
        name in _CLEAR_ERRORLEVEL_ONLY_IN_CMD_FILES and not in_cmd_file
    )
    if name not in _NEVER_TOUCH_ERRORLEVEL and (status or not keeps):
        shell.errorlevel = status
    return status


def _status_of(shell: Shell, name: str, rest: str) -> int:
    try:
        if name in _COMMANDS:
            _COMMANDS[name](shell, rest)
        else:  # date and others that only print
            _by_wine(shell, name + rest)
    except CommandError as error:
        if str(error):
            shell.complain(error)
        return error.status
    except OSError as error:
        shell.complain(error)
        return 1
    return 0
