"""A crash's stacks as lines of text."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import PureWindowsPath

from winlab.guest.crashes import MOST_FRAMES
from winlab.results.records import CellResult, Crash, Frame

MOST_CRASHES, MOST_NATIVE, MOST_PYTHON = 3, 10, 5

# Windows, the C runtime and Python itself, whose symbols the user cannot be asked to build.
_NOT_OWN = re.compile(
    r"(?i)^[a-z]:\\windows\\|\\(python[\d.t]*(_d)?\.(dll|exe)|(ucrtbase|vcruntime|msvcp)\w*\.dll)$"
    r"|\\DLLs\\\w+\.pyd$|\\(lib)?ffi-\d+\.dll$"
)


def crashes_of(cell: CellResult) -> list[Crash]:
    """Those with a stack in the step that failed the cell."""
    steps = (step for step in cell.steps if cell.failure and step.name == cell.failure.step)
    return [crash for step in steps for crash in step.crashes if crash.stack or crash.python_stack][
        :MOST_CRASHES
    ]


def stack_lines(crash: Crash) -> Iterator[tuple[str, str]]:
    """Each line with its label, which is empty where the line before goes on."""
    own = {PureWindowsPath(path).name for path in crash.modules if not _NOT_OWN.search(path)}
    last = max((index for index, frame in enumerate(crash.stack) if frame.module in own), default=2)
    yield "crash", f"{PureWindowsPath(crash.program).name}: {crash.name}"
    yield from _frames("stack", crash.stack[: last + 1], MOST_NATIVE)
    if last + 1 == MOST_FRAMES:
        yield "", "and perhaps more: the stack was read no further"
    calls = crash.python_stack  # those of the test runner, beyond the last in the source, say nothing
    inside = (index for index, frame in enumerate(calls) if not re.match(r"<|[A-Za-z]:", frame.file or "<"))
    yield from _frames("python", calls[: max(inside, default=len(calls)) + 1], MOST_PYTHON)
    module = next((frame.module for frame in crash.stack if frame.module in own), None)
    if module and not any(frame.function for frame in crash.stack if frame.module == module):
        how = "compile with /Zi and link with /DEBUG (in CMake, RelWithDebInfo), and keep the PDB beside it"
        yield "hint", f"{module} has no symbols. For names and lines, {how}."


def crash_text(crash: Crash) -> list[str]:
    return [f"{label:7}{line}" for label, line in stack_lines(crash)]


def _frames(label: str, frames: Sequence[Frame], most: int) -> Iterator[tuple[str, str]]:
    runs = [(text, len(list(same))) for text, same in groupby(map(str, frames))]
    for index, (text, count) in enumerate(runs[:most]):
        yield "" if index else label, text + (f" ({count} times)" if count > 1 else "")
    if runs[most:]:
        yield "", f"and {len(runs) - most} more"
