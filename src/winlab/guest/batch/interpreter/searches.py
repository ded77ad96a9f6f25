"""where, find, findstr and sort, which Wine lacks or has without their switches."""

import os
import re
from collections.abc import Iterator

from ..programs import path_folders, with_extensions
from ..wine import note
from .shell import CommandError, Shell, encoding
from .wildcards import folders_under, has_wildcards, matching_files

_MISUSED = 2


def where(shell: Shell, arguments: list[str]) -> int:
    switches, patterns = _split(arguments, known="qrf")
    variables = shell.search_variables()
    folders = [shell.cwd, *path_folders(variables["PATH"])]
    if "r" in switches and patterns:
        folders = folders_under(shell.path(patterns.pop(0)))
    if not patterns:
        raise CommandError(status=_MISUSED)
    status = 0
    for pattern in patterns:
        place, _, name = pattern.rpartition(":")
        places = path_folders((shell.lookup(place[1:]) or "") if place.startswith("$") else place)
        found = [
            file
            for folder in places or folders
            for candidate in (name, *with_extensions(name, variables))
            for file in matching_files(shell.path(os.path.join(folder, candidate)))
        ]
        status = status if found else 1
        if "q" not in switches:
            for file in dict.fromkeys(found):
                shell.say(f'"{file}"' if "f" in switches else file)
            if not found:
                shell.complain(f'INFO: Could not find files for "{pattern}".')
    return status


def find(shell: Shell, arguments: list[str]) -> int:
    switches, names = _split(arguments, known="cinv")
    if not names:
        raise CommandError("FIND: Parameter format not correct", _MISUSED)
    text, status = names.pop(0), 1
    for name, lines in _inputs(shell, names, recursive=False):
        found = _matching(lines, re.escape(text) or "(?!)", switches)
        status = 0 if found else status
        heading = f"\r\n---------- {name.upper()}" if name else ""
        if "c" in switches:
            shell.say(f"{heading}: {len(found)}" if name else str(len(found)))
            continue
        if name:
            shell.say(heading)
        for index, line in found:
            shell.say(f"[{index}]{line}" if "n" in switches else line)
    return status


def findstr(shell: Shell, arguments: list[str]) -> int:
    phrases = [argument[3:] for argument in arguments if argument.lower().startswith("/c:")]
    switches, names = _split([word for word in arguments if word[:3].lower() != "/c:"], known="beilmnprsvx")
    literal = "l" in switches or (bool(phrases) and "r" not in switches)
    texts = phrases or (names.pop(0).split() if names else [])
    if not texts:
        raise CommandError("FINDSTR: No search strings", _MISUSED)
    either = "|".join(re.escape(text) if literal else _expression(text) for text in texts)
    pattern = f"{'^' if switches & set('bx') else ''}(?:{either}){'$' if switches & set('ex') else ''}"
    labelled = len(names) > 1 or "s" in switches or any(map(has_wildcards, names))
    status = 1
    for name, lines in _inputs(shell, names, recursive="s" in switches):
        for index, line in _matching(lines, pattern, switches):
            status = 0
            if "m" in switches:
                shell.say(name)
                break
            shell.say((f"{name}:" if labelled else "") + (f"{index}:" if "n" in switches else "") + line)
    return status


def sort(shell: Shell, arguments: list[str]) -> int:
    switches, names = _split(arguments, known="r")
    files = list(_inputs(shell, names, recursive=False))
    for line in sorted(
        (line for _, lines in files for line in lines), key=str.lower, reverse="r" in switches
    ):
        shell.say(line)
    return 0 if files else 1


def _expression(text: str) -> str:
    """findstr knows only . * ^ $ [class] \\< and \\>."""
    parts = []
    for part in re.findall(r"\\.|\[[^]]+\]|\*+|.", text):
        if part in (r"\<", r"\>"):
            parts.append(r"\b")
        elif part[0] == "*" and parts[-1:] not in ([], ["^"], [r"\b"]):
            parts.append("*")
        else:
            parts.append(part if part in ".^$" or (part[0] == "[" and part[1:]) else re.escape(part[-1]))
    return "".join(parts)


def _split(arguments: list[str], known: str) -> tuple[set[str], list[str]]:
    switches = set("".join(word.lower() for word in arguments if word.startswith("/"))) - {"/"}
    if not switches <= set(known):
        given = " ".join(word for word in arguments if word.startswith("/"))
        note("switch", given)
        raise CommandError(
            f"winlab: on Wine this program takes only /{' /'.join(known)}, not {given}", _MISUSED
        )
    return switches, [word for word in arguments if not word.startswith("/")]


def _matching(lines: list[str], pattern: str, switches: set[str]) -> list[tuple[int, str]]:
    search = re.compile(pattern, re.IGNORECASE if "i" in switches else 0).search
    return [(index, line) for index, line in enumerate(lines, 1) if bool(search(line)) != ("v" in switches)]


def _inputs(shell: Shell, names: list[str], recursive: bool) -> Iterator[tuple[str, list[str]]]:
    if not names:
        yield "", _lines_of(os.dup(shell.streams[0]))
    for name in names:
        top, pattern = os.path.split(shell.path(name))
        folders = folders_under(top) if recursive else [top]
        files = [file for folder in folders for file in matching_files(os.path.join(folder, pattern))]
        if not files:
            shell.complain(f"Cannot open {name}")
        for file in files:
            yield os.path.join(os.path.dirname(name), os.path.relpath(file, top)), _lines_of(file)


def _lines_of(source: str | int) -> list[str]:
    with open(source, "rb") as file:
        return [line.decode(encoding(), "replace") for line in file.read().splitlines()]
