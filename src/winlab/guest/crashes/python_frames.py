"""A crashed thread's Python frames, read from CPython's memory, so nothing must be turned on first."""

import os
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from . import MOST_FRAMES
from .debuggee import Exports, Module, Process, Thread

_TLS_SLOTS = 0x1480  # in a thread's environment block; one of the 64 holds its PyThreadState


class Layout(NamedTuple):
    """Offsets in CPython's 64-bit structures."""

    frame: tuple[int, ...]  # the way from a PyThreadState to its innermost frame
    caller: int  # in a frame
    code: int
    instruction: int
    first_line: int  # in a code object
    file: int  # its name follows
    lines: int


_LAYOUTS = {
    7: Layout((24,), 24, 32, 104, 36, 96, 112),
    8: Layout((24,), 24, 32, 104, 40, 104, 120),
    9: Layout((24,), 24, 32, 104, 40, 104, 120),
    10: Layout((24,), 24, 32, 96, 40, 104, 120),
    11: Layout((56, 8), 48, 32, 56, 72, 112, 136),
    12: Layout((56, 0), 8, 0, 56, 68, 112, 136),
    13: Layout((72,), 8, 0, 56, 68, 112, 136),
    14: Layout((72,), 8, 0, 56, 68, 112, 136),
}


def python_stack(thread: Thread, modules: list[Module]) -> list[dict[str, Any]]:
    """Innermost first. Empty if the thread runs no Python, or one whose layout is unknown."""
    for module in modules:
        name = re.fullmatch(r"python3(\d+)(t?)(_d)?\.dll", os.path.basename(module.path).lower())
        if name and int(name[1]) in _LAYOUTS:
            python = _Python(thread.process, module.base, int(name[1]), free_threaded=bool(name[2]))
            slots = struct.unpack("64Q", thread.process.read(thread.environment_block() + _TLS_SLOTS, 512))
            for state in filter(None, slots):
                frames: list[dict[str, Any]] = []
                with suppress(OSError, ValueError, LookupError):  # another library's slot, or damaged memory
                    frames.extend(python.frames(state))
                if frames:
                    return frames
    return []


class _Python:
    def __init__(self, process: Process, base: int, minor: int, free_threaded: bool) -> None:
        self._process, self._minor, self._layout = process, minor, _LAYOUTS[minor]
        self._shift = 16 * free_threaded  # every object's header is that much longer
        self._code_type = Exports(process, base).address("PyCode_Type")

    def frames(self, state: int) -> Iterator[dict[str, Any]]:
        number, layout, frame = self._process.number, self._layout, state
        for offset in layout.frame:
            frame = number(frame + offset)
        for _ in range(MOST_FRAMES):
            if not frame:
                return
            code = number(frame + layout.code) & ~3  # its low bits are flags
            fields = code + self._shift
            if code and number(fields + 8) == self._code_type:
                file, function = (self._text(number(fields + layout.file + at)) for at in (0, 8))
                if file != "<shim>":
                    yield {"function": function, "file": file, "line": self._line(frame, code)}
            frame = number(frame + layout.caller)

    def _text(self, address: int) -> str:
        fields = address + self._shift
        length, state = struct.unpack("q8xQ", self._process.read(fields + 16, 24))
        state >>= 32 if self._shift and self._minor >= 14 else 2
        width, is_ascii = state & 7, state & 16
        start = (40 if is_ascii else 56) if self._minor >= 12 else (48 if is_ascii else 72)
        data = self._process.read(fields + start, min(length, 1000) * width)
        return data.decode({1: "latin-1", 2: "utf-16-le", 4: "utf-32-le"}[width], "replace")

    def _line(self, frame: int, code: int) -> int | None:
        number, layout = self._process.number, self._layout
        line = number(code + self._shift + layout.first_line, 4)
        lines = number(code + self._shift + layout.lines) + self._shift
        table = self._process.read(lines + 32, min(number(lines + 16), 1 << 20))
        if self._minor >= 11:
            # The instructions follow the object's fixed part. The agent's Python reads this kind of table.
            offset = number(frame + layout.instruction) - code - number(self._code_type + self._shift + 32)
            ranges = python_stack.__code__.replace(co_linetable=table, co_firstlineno=line).co_lines()
            return next((line for start, end, line in ranges if start <= offset < end), None)
        left = number(frame + layout.instruction, 4) * (2 if self._minor == 10 else 1)
        for length, change in struct.iter_unpack("Bb", table):
            # In 3.10 a change holds for the bytes of its own entry, and before that for those that follow.
            if left < (0 if self._minor == 10 else length):
                break
            left, line = left - length, line + (0 if (self._minor, change) == (10, -128) else change)
        return line
