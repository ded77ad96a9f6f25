"""`python -m guest.batch.interpreter PROGRAM ARGUMENTS`: what the launcher in PROGRAM's place runs."""

import importlib
import ntpath
import os
import re
import sys

from ...windows.win32 import TEXT, declare, kernel32
from .. import ignored
from ..programs import find_program, path_folders
from ..wine import TAR, note, refusal
from .console import open_console, prompt
from .execution import run_line, run_lines, run_to_the_end, without_outer_quotes
from .shell import CommandError, Shell
from .streams import run_program

REFUSED = 50  # ERROR_NOT_SUPPORTED


def cmd(shell: Shell, arguments: str) -> int:
    switches, *command = re.split(r"/[ckr]", arguments, maxsplit=1, flags=re.IGNORECASE)
    switches = switches.lower()
    shell.echo = "/q" not in switches
    shell.delayed = "/v" in switches and "/v:off" not in switches
    status = 0
    if command:
        line = without_outer_quotes(shell, command[0].lstrip(), always="/s" in switches)
        status = run_line(shell, line.partition("\n")[0])
    stays = not command or arguments[len(switches) + 1] in "kK"
    if stays and os.isatty(0):
        return prompt(shell)
    return run_lines(shell, shell.read_line) if stays else status


def in_place_of(shell: Shell, program: str, arguments: str) -> int:
    """Run Windows' tar or, for a program that Wine lacks, one that the cell has brought."""
    windows = os.environ["SYSTEMROOT"]
    folders = [each for each in path_folders(os.environ.get("PATH", "")) if not _is_in(windows, each)]
    brought = find_program(program, windows, {"PATH": ";".join(folders), "PATHEXT": ".exe"})
    found = ntpath.join(windows, TAR) if program == "tar" else brought
    if found is None:
        note("program", program)
        raise CommandError(f"winlab: {refusal(program)}", REFUSED)
    return run_program(shell, found, f'"{found}"{arguments}')


def _is_in(top: str, folder: str) -> bool:
    return ntpath.normcase(f"{folder}\\").startswith(ntpath.normcase(f"{top}\\"))


def main() -> int:
    shell = Shell(importlib.import_module("nt").environ, os.getcwd())  # os.environ loses the names' case
    os.chdir(os.path.dirname(sys.executable))  # or the first folder could never be removed
    if sys.argv[1] == "prompt":
        open_console(sys.argv[2])
    for descriptor in range(3):
        importlib.import_module("msvcrt").setmode(descriptor, getattr(os, "O_BINARY"))  # noqa: B009
    program = ntpath.splitext(ntpath.basename(sys.argv[1]))[0].lower()
    arguments = declare(kernel32, "GetCommandLineW", TEXT)().partition(sys.argv[1])[2].removeprefix('"')
    if program == "prompt":
        return run_to_the_end(shell, lambda: prompt(shell))
    if program == "cmd":
        shell.ignored_file = shell.lookup(ignored.VARIABLE)
        shell.assign(ignored.VARIABLE, "")
        status = run_to_the_end(shell, lambda: cmd(shell, arguments))
        if shell.ignored_file and not status:  # or whoever started this cmd learns of a failure
            ignored.add(shell.ignored_file, shell.ignored)
        return status
    from . import searches

    search = getattr(searches, program) if program in ("find", "findstr", "sort", "where") else None
    try:
        return search(shell, sys.argv[2:]) if search else in_place_of(shell, program, arguments)
    except CommandError as error:
        shell.complain(error)
        return error.status


os._exit(main())
