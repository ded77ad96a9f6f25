"""A step's script -> a batch file that ends at the first failing line, with that line's exit code.

Text is only ever inserted, so cmd reads what the user wrote. cmd has two ways to tell of a failure, and each
has a gap: `||` turns "not found" (9009) into 1, while the error level misses a failed `rd` or redirection and
stays set after a failure that was handled. So each statement gets the checks that suit it.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest

from .parser import Parser
from .pipelines import check_pipelines
from .programs import BATCH, NATIVE
from .syntax import (
    BatchSyntaxError,
    Block,
    Chain,
    Command,
    Comment,
    For,
    If,
    Statement,
    TooDeepError,
    UnfinishedError,
    split_built_in,
    split_program,
    walk,
)

Insertion = tuple[int, str]

CUT_SHORT = ".cut-short"  # starts the names of files that hold text if the script ended before its time

_OR_EXIT = "|| exit /b"  # with no space before it, which `set` and `echo` would keep
_EXIT_IF_NEGATIVE = "\n@if not errorlevel 0 exit /b"
_EXIT_IF_POSITIVE = "\n@if errorlevel 1 exit /b"
_CLEAR_ERRORLEVEL = "@(call )\n"

DEEPEST, LONGEST_CHAIN = 30, 100

_VARIABLE = re.compile(r"%[%*\d]|%~[a-z]*\d|%[^%\n]+%", re.IGNORECASE)
_MKDIR = re.compile(r'(?:mkdir|md)\s+("[^"]+"|[^\s"()<>^]+)\s*', re.IGNORECASE)
_LEAVES = re.compile(r"goto[\s:]|exit(?![\w.-]|\s+(/b\s+)?[1-9])", re.IGNORECASE)
_NEVER_FAIL = ("cls", "color", "echo", "endlocal", "exit", "pause", "setlocal", "shift", "title")


class _LimitedParser(Parser):
    """Whatever reads a statement recurses as deep as it is nested."""

    _units = _chains = 0

    def _unit(self) -> Statement:
        self._units += 1
        try:
            if self._units > DEEPEST:
                raise TooDeepError(f"its blocks, `if`s and `for`s are nested more than {DEEPEST} deep")
            return super()._unit()
        finally:
            self._units -= 1

    def _chain(self, level: int = 0) -> Statement:
        self._chains += 1
        try:
            if self._chains > LONGEST_CHAIN + 5 * self._units + 4:  # the rest are the operators' levels
                raise TooDeepError(f"it joins more than {LONGEST_CHAIN} commands with &, &&, || or |")
            return super()._chain(level)
        finally:
            self._chains -= 1


def parse_script(script: str) -> list[Statement]:
    """The statements of a script whose variables have no values yet. They are parsed as runs of `%`."""
    masked = _VARIABLE.sub(lambda variable: "%" * len(variable[0]), script)
    lines = iter(masked.split("\n"))
    parser = _LimitedParser(lambda: next(lines, None))
    statements: list[Statement] = []
    while True:
        start = len(parser.text)
        try:
            statement = parser.statement()
        except TooDeepError:
            raise
        except BatchSyntaxError as error:
            if isinstance(error, UnfinishedError) or "%" not in parser.text[start:] or parser.depth:
                line = masked.count("\n", 0, start if isinstance(error, UnfinishedError) else parser.at) + 1
                raise BatchSyntaxError(f"line {line} of the script: {error}") from None
            # As in `if %TEST% echo yes`: only the values can tell.
            statement = Command("call", (), start, start, len(parser.text) - 1)
        if statement is None:
            return statements
        statements.append(statement)


def strict_batch(
    script: str, resolve: Callable[[str], str | None], path: str, incremental: bool = False
) -> str:
    """`resolve` gives the file that a program's name stands for as the step starts.

    Writes files whose names begin with `path`.
    """
    statements = parse_script(script)
    before, after = check_pipelines(statements, script, path)
    for start, end, folder in _new_folders(statements, script) if incremental else ():
        before.append((start, f"(if not exist {folder} "))
        after.insert(0, (end, ")"))
    uncalled: list[Command] = []
    checks = [*_check_lines(statements, script), *_call_batch_files(statements, script, resolve, uncalled)]
    marked = [each for each in statements if any(each.start <= one.start < each.end for one in uncalled)]
    for command, unmark in _ways_out(statements, marked, script, path + CUT_SHORT):
        before.append((command.start, f"({unmark}"))
        after.insert(0, (command.end, ")"))
    checks = _mark(marked, statements, script, path + CUT_SHORT, checks)
    insertions = [*after, *checks, *before]  # at one offset, those for pipelines stay next to their commands
    pieces, done = [], 0
    for offset, text in sorted(insertions, key=lambda insertion: insertion[0]):
        pieces += [script[done:offset], text]
        done = offset
    return f"@echo off\n{''.join(pieces)}{script[done:]}\n@exit /b 0\n"


def _new_folders(statements: Sequence[Statement], script: str) -> Iterator[tuple[int, int, str]]:
    """Each `mkdir build`, which would fail once an incremental run has made the folder."""
    for part in (part for statement in statements for part in walk(statement)):
        if isinstance(part, Command) and (found := _MKDIR.fullmatch(script, part.start, part.end)):
            yield part.start, part.end, found[1]


def _check_lines(statements: Sequence[Statement], script: str) -> Iterator[Insertion]:
    lines = [statement for statement in statements if not isinstance(statement, Comment)]
    for line, following in zip_longest(lines, lines[1:]):
        if isinstance(line, (If, For)) or not _may_fail(line):
            yield from _check(line, script)
            continue
        sets_errorlevel = _sets_errorlevel(line, script)
        if sets_errorlevel and "errorlevel" not in script[line.start : line.end].lower():
            yield line.start, _CLEAR_ERRORLEVEL
        tested = _tests_errorlevel(following, script)
        if not tested and not (sets_errorlevel and isinstance(line, Command) and not line.redirections):
            yield from _check(line, script)
        if sets_errorlevel:
            # `if errorlevel 1` is blind to a crash, whose code is negative.
            yield line.end, _EXIT_IF_NEGATIVE + ("" if tested else _EXIT_IF_POSITIVE)


def _check(statement: Statement, script: str) -> Iterator[Insertion]:
    """The checks that fit within a statement."""
    yield from _check_bodies(statement, script)
    last = statement
    while isinstance(last, Chain):
        last = last.right
    open_quote = isinstance(last, Command) and script[last.start : last.end].count('"') % 2
    if _may_fail(statement) and isinstance(last, (Command, Block)) and not open_quote:
        yield statement.end, _OR_EXIT


def _check_bodies(statement: Statement, script: str) -> Iterator[Insertion]:
    match statement:
        case Block():
            yield from _check_lines(statement.statements, script)
        case If(otherwise=None):
            yield from _check(statement.then, script)
        case If() if statement.otherwise:
            yield from _check_bodies(statement.then, script)  # nothing may stand between `)` and `else`
            yield from _check(statement.otherwise, script)
        case For():
            yield from _check(statement.body, script)
        case Chain(operator="&" | "&&" | "||"):
            if statement.operator != "||":
                yield from _check_bodies(statement.left, script)
            yield from _check_bodies(statement.right, script)


def _may_fail(statement: Statement) -> bool:
    if isinstance(statement, Block):
        return bool(statement.redirections)
    if not isinstance(statement, Command):
        return isinstance(statement, Chain)
    name, rest = split_built_in(statement.text) or ("", "")
    if any(redirection.target.lower() != "nul" for redirection in statement.redirections):
        return True
    # Clearing a variable that is not set, and `<nul set /p =text`, count as failures in cmd.
    assigns = name == "set" and "=" in rest and not rest.lstrip().lower().startswith("/a")
    return not assigns and name not in _NEVER_FAIL


def _sets_errorlevel(statement: Statement, script: str) -> bool:
    """Whether the error level after this statement says how it went."""
    if isinstance(statement, Command):
        built_in = split_built_in(statement.text)
        return built_in is None or built_in[0] in ("call", "start")
    return isinstance(statement, Chain) and not any(
        (isinstance(part, Chain) and part.operator == "||") or _tests_errorlevel(part, script)
        for part in walk(statement)
    )


def _tests_errorlevel(statement: Statement | None, script: str) -> bool:
    return (
        isinstance(statement, If) and "errorlevel" in script[statement.start : statement.then.start].lower()
    )


def _call_batch_files(
    statements: Sequence[Statement],
    script: str,
    resolve: Callable[[str], str | None],
    uncalled: list[Command],
) -> Iterator[Insertion]:
    """cmd never returns from a batch file that is named without `call`.

    `call` expands its line a second time, so it is left off where the program is surely no batch file. It is
    also left off where it would change the arguments of what is an .exe so far. Those go to `uncalled`.
    """
    parts = [part for statement in statements for part in walk(statement)]
    loop_variables = "".join(part.variable for part in parts if isinstance(part, For))
    pipes = [part for part in parts if isinstance(part, Chain) and part.operator == "|"]
    piped = [side for pipe in pipes for side in (pipe.left, pipe.right)]  # each gets a cmd of its own
    as_it_started = True
    for command in (part for part in parts if isinstance(part, Command)):
        text = script[command.name_at : command.end]
        built_in = split_built_in(command.text)
        name, arguments = split_program(text)
        if not built_in and name and command not in piped and not re.fullmatch(r"[a-zA-Z]:", name):
            program = (resolve(name) or name).lower()
            fragile = program.endswith(NATIVE) and re.search(r"[%^]|/\?", arguments)
            if program.endswith(BATCH) or not (as_it_started or fragile or name.lower().endswith(NATIVE)):
                yield command.name_at, "call "
                for percent in re.finditer(r"%%(?:~[a-z]*)?(.?)|%[^%\n]+%", text):
                    if percent[0].startswith("%%") and not (percent[1] and percent[1] in loop_variables):
                        yield command.name_at + percent.start(), "%%"
            elif not (as_it_started or name.lower().endswith(NATIVE)):
                uncalled.append(command)
        as_it_started &= built_in is not None and built_in[0] == "echo" and not command.redirections


def _mark(
    marked: Sequence[Statement], every: Sequence[Statement], script: str, file: str, checks: list[Insertion]
) -> list[Insertion]:
    """If such a name has become a batch file, cmd ends the script there, and its mark stays filled."""
    for statement in marked:
        if statement is not every[-1] or "goto" in script[statement.start :].lower():
            mark, line = f'>"{file}{statement.start}" echo', script.count("\n", 0, statement.start) + 1
            # On lines of their own, and neither touches the error level.
            checks = [(statement.start, f"@{mark} {line}\n"), *checks, (statement.end, f"\n@{mark}.")]
    return checks


def _ways_out(
    every: Sequence[Statement], marked: Sequence[Statement], script: str, file: str
) -> Iterator[tuple[Command, str]]:
    """Each `goto` and `exit` that leaves a marked statement early, and what empties the marks before it."""
    callers = [each for each in marked if re.search(r"(?i)\bcall\s*:", script[each.start : each.end])]
    for statement in every if marked else ():
        for part in walk(statement):
            if isinstance(part, Command) and _LEAVES.match(part.text):
                ends_callers = not re.search(r"(?i)goto|/b", part.text)
                left = [each for each in marked if each is statement or (ends_callers and each in callers)]
                if left:
                    yield part, "".join(f'>"{file}{each.start}" echo.& ' for each in left)
