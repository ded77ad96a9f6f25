"""Tells two commands that YAML folded into one line from one long command, which is fine."""

import re
from collections.abc import Iterator
from dataclasses import replace

from winlab.errors import InputError
from winlab.guest.batch.programs import UNFOLD
from winlab.spec.matrix import Matrix

# The names with which a build's commands usually start.
PROGRAMS = (
    r"(?:python[\d.]*|py|pip3?|uv|pytest|tox|nox|conda|cmake|ctest|ninja|nmake|make|msbuild|meson|cargo|maturin"
    r"|cl|clang-cl|nvcc|git|echo|cd|set|call|exit|mkdir|copy|del)(?:\.exe)?|\S+\.(?:bat|cmd)|\.[\\/][\w\\/.-]*\w"
)
_BUILT_INS = "chdir|dir|erase|goto|md|mklink|move|popd|pushd|rd|ren|rename|rmdir|type"

# A program with the arguments that show it to be a command, and not a word among another's arguments.
_SURELY_A_COMMAND = re.compile(
    r"(?:python[\d.]*|py)(?:\.exe)?\s+(?:-[cmVuXW]|\S+\.py\b)|(?:pip3?|uv|conda)\s+(?:install|run|wheel|pip|sync)\b"
    r"|pytest\s+(?:-[xkmsv]|tests?\b|\S+\.py\b|\S*[\\/])|cmake\s+(?:-[BSEDG]|--build|--install|--preset|\.)|ctest\b"
    r"|meson\s+(?:setup|compile|test)|cargo\s+(?:build|test)|echo\s|cd\s|set\s+\"?\w+=|exit\s+(?:/b|\d)|call\s"
    r"|if\s+(?:not\s+)?(?:exist|errorlevel|defined|\S+==)|for\s+(?:/\w\s|%%)",
    re.IGNORECASE,
)
_PERHAPS_A_COMMAND = re.compile(
    rf"(?!\.[\\/](?!\S*\.(?:exe|bat|cmd)))(?:{PROGRAMS}|{_BUILT_INS}|[^\s/-]\S*\.exe)(?:\s|$)", re.IGNORECASE
)
# Text after which a command is due, as an argument or a part of the same statement.
_TAKES_A_COMMAND = re.compile(
    r"^\s*(?:if|for|start|sccache|ccache|mpiexec|procdump|cdb|compute-sanitizer|opencppcoverage)\b(?!.*\bdo\s+\w)"
    r"|\s(?:run|exec|-E\s+(?:env|chdir|time))\b|(?:^|\s)(?:call|do|else|--|-[mE]|/[ck]|--test-command|-Command)\s*$"
    r"|^\s*$",
    re.IGNORECASE,
)
# Programs whose arguments are packages or files, which may be named like programs.
_TAKES_NAMES = re.compile(
    r"\s(?:install|uninstall|add|create|download)\s|^\s*(?:x?copy|move|del|dumpbin|editbin|signtool|7z|tar|where)\b"
    r"|(?:\s-\w+|--[\w-]*(?:target|with|generator|output|backend|name|program|build|dir)|[:=,])\s*$",
    re.IGNORECASE,
)
# Other options may take a program's name, as in `cmake -G Ninja`.
_A_SWITCH = re.compile(r"\s-(?:[qvxs]|\w{2,})\s*$")
_WHOLE_INSTALL = re.compile(r"\sinstall\s(?:.*\s)?\"?(?:\.(?:\[\S*\])?|\S+\.(?:txt|whl))\"?\s*$")


def refuse_folded_commands(matrix: Matrix) -> None:
    for index, step in enumerate(matrix.keys.steps):
        for line, command, rest in _folds(matrix, index):
            if _starts_a_command(command, rest):
                message = "YAML joins this line to the one before, as more arguments"
                raise InputError(message, UNFOLD, replace(step.run.place, line=line))


def doubtful_words(matrix: Matrix, index: int) -> tuple[str, ...]:
    """The words that start a step's folded lines. Only its machine can tell whether one is a program."""
    return tuple(
        found[0].strip('"')
        for _, command, rest in _folds(matrix, index)
        if (found := re.match(r'"[^"]+"|[\w.%][^\s=]*(?!\S)', rest))
        and not _TAKES_NAMES.search(_A_SWITCH.sub(" switch ", command))
    )


def _folds(matrix: Matrix, index: int) -> Iterator[tuple[int, str, str]]:
    """For each joined line at which no command is due: its number, the command so far, and the rest."""
    step, node = matrix.keys.steps[index], matrix.document.node("steps", index, "run")
    for line, offset in () if step.shell and step.shell.text({}) == "python" else node.folds:
        before, rest = str(node.value)[:offset].rpartition("\n")[2], str(node.value)[offset:]
        before = re.sub(r'"[^"]*"', lambda quoted: re.sub(r'[&|(;"]', "", quoted[0]), before)
        command = re.split(r"(?<!>)&|[|(;{]", before)[-1]
        if not ('"' in before or _TAKES_A_COMMAND.search(command)):
            yield line, command, rest


def _starts_a_command(command: str, rest: str) -> bool:
    if _SURELY_A_COMMAND.match(rest):
        return True
    if command.split()[0].lower() == rest.split()[0].lower() or _WHOLE_INSTALL.search(command):
        return bool(_PERHAPS_A_COMMAND.match(rest)) or " install " not in command
    return bool(_PERHAPS_A_COMMAND.match(rest)) and not _TAKES_NAMES.search(command)
