"""A crashed thread's native frames. dbghelp walks them, and names them from the modules' PDB files."""

import ctypes
import os
import struct
from typing import Any

from ..windows.win32 import BOOL, DWORD, HANDLE, POINTER, TEXT, declare
from . import MOST_FRAMES
from .debuggee import RBP, RIP, RSP, Context, Module, Thread, module_at

_ADDRESS = ctypes.c_uint64
_AMD64, _FLAT = 0x8664, 3
_FRAME_SIZE, _SYMBOL_SIZE, _LINE_SIZE = 272, 88, 40  # STACKFRAME_EX, SYMBOL_INFOW and IMAGEHLP_LINEW64
_LONGEST_NAME = 500
# Without a PDB, dbghelp offers the nearest export, which is usually another function.
_FUNCTION_TAGS = (5, 32)  # SymTagFunction and SymTagInlineSite


def native_stack(
    dbghelp: Any, thread: Thread, context: Context, modules: list[Module]
) -> list[dict[str, Any]]:
    """Innermost first. `context` is used up."""
    process = thread.process.handle
    load = declare(
        dbghelp, "SymLoadModuleExW", _ADDRESS, HANDLE, HANDLE, TEXT, TEXT, _ADDRESS, DWORD, POINTER, DWORD
    )
    for each in modules:
        load(process, None, each.path, None, each.base, each.size, None, 0)
    walk = declare(dbghelp, "StackWalkEx", BOOL, DWORD, HANDLE, HANDLE, *[POINTER] * 6, DWORD)
    lookups = (dbghelp.SymFunctionTableAccess64, dbghelp.SymGetModuleBase64)
    frame = ctypes.create_string_buffer(_FRAME_SIZE)
    for at, register in ((0, RIP), (32, RBP), (48, RSP)):
        struct.pack_into("Q4xI", frame, at, context.number(register), _FLAT)
    struct.pack_into("I", frame, _FRAME_SIZE - 8, _FRAME_SIZE)
    fault, frames = context.number(RIP), []
    for _ in range(MOST_FRAMES):
        if not walk(_AMD64, process, thread.handle, frame, context.address, None, *lookups, None, 0):
            break
        address, inlined = struct.unpack_from(f"Q{_FRAME_SIZE - 12}xI", frame)
        if module := module_at(modules, address):
            # A return address may already belong to the line after the call.
            source = _source_of(dbghelp, process, address - (address != fault), inlined)
            if module.path.lower().startswith(os.environ["SYSTEMROOT"].lower()):  # Wine's own sources
                source = {key: source[key] for key in source.keys() & {"function"}}
            frames.append(
                {"module": os.path.basename(module.path), "offset": address - module.base, **source}
            )
    return frames


def _source_of(dbghelp: Any, process: int, address: int, inlined: int) -> dict[str, Any]:
    place, distance = (HANDLE(process), _ADDRESS(address), DWORD(inlined)), ctypes.byref(_ADDRESS())
    symbol = ctypes.create_string_buffer(_SYMBOL_SIZE + 2 * _LONGEST_NAME)
    struct.pack_into("I76xI", symbol, 0, _SYMBOL_SIZE, _LONGEST_NAME)
    found = dbghelp.SymFromInlineContextW(*place, distance, symbol)
    if not found or struct.unpack_from("I", symbol, 72)[0] not in _FUNCTION_TAGS:
        return {}
    source: dict[str, Any] = {"function": ctypes.wstring_at(ctypes.addressof(symbol) + 84)}
    line = ctypes.create_string_buffer(struct.pack("I", _LINE_SIZE), _LINE_SIZE)
    if dbghelp.SymGetLineFromInlineContextW(*place, _ADDRESS(0), distance, line):
        number, file = struct.unpack_from("16xIQ", line)
        source |= {"file": os.path.normpath(ctypes.wstring_at(file)), "line": number}
    return source
