"""Makes zig.exe start, and read headers, nearly as fast under Wine as its Linux build does."""

import re
import shutil
import struct
from collections.abc import Iterable
from pathlib import Path

import pefile

from winlab.toolchains.llvm.zig import GLUE, Zig

PAGE = 4096
_SECTION_HEADER_SIZE = 40
_QUICK = "quick.dll"  # no longer than any name that it replaces
# Compiling needs next to nothing of the others, and loading them starts Wine's fonts and its desktop.
_NEEDED_AT_ONCE = re.compile(r"ntdll\.dll|api-ms-win-(?!crt-heap).*", re.IGNORECASE)


def speed_up(zig: Zig, program: Path) -> None:
    image = bytearray(program.read_bytes())
    _write_quick_dll(zig, _redirect_imports(image))
    _write_aligned(image, program)


def lazy_functions(functions: Iterable[tuple[str, str]]) -> str:
    """C source for these pairs of a DLL and a function."""
    lines = "".join(f'LAZY("{dll}", "{name}")\n' for dll, name in functions)
    return (GLUE / "lazy.h").read_text("utf-8") + lines


def _redirect_imports(image: bytearray) -> list[tuple[str, str]]:
    """Returns what the program now expects of quick.dll, each with the DLL that really has it."""
    parsed = pefile.PE(data=bytes(image), fast_load=True)
    parsed.parse_data_directories([pefile.DIRECTORY_ENTRY["IMAGE_DIRECTORY_ENTRY_IMPORT"]])
    functions = []
    for entry in parsed.DIRECTORY_ENTRY_IMPORT:
        dll = entry.dll.decode()
        if len(dll) >= len(_QUICK) and not _NEEDED_AT_ONCE.fullmatch(dll):
            functions += [(dll, function.name.decode()) for function in entry.imports]
            struct.pack_into(
                f"{len(dll)}s", image, parsed.get_offset_from_rva(entry.struct.Name), _QUICK.encode()
            )
    return functions


def _write_quick_dll(zig: Zig, functions: list[tuple[str, str]]) -> None:
    sources = sorted(shutil.copytree(GLUE / "quick", zig.scratch / "quick").glob("*.c"))
    own = re.findall(r"(?m)^\w+ QUICK\((\w+)\)", "".join(file.read_text("utf-8") for file in sources))
    others = {name: dll for dll, name in functions if name not in own}
    lazy = {name: dll for name, dll in others.items() if dll.lower() != "kernel32.dll"}
    (zig.scratch / "lazy.c").write_text(lazy_functions((dll, name) for name, dll in lazy.items()))
    exports = [name if name in lazy else f"{name}=kernel32.{name}" for name in others]
    (zig.scratch / "quick.def").write_text("\n".join(["EXPORTS", *exports]))
    objects = [zig.compile(f"quick/{file.name}") for file in sources]
    zig.link(_QUICK, "/dll", "/def:quick.def", *objects, zig.compile("lazy.c"), "ntdll.lib")
    shutil.copy(zig.scratch / _QUICK, zig.layer)


def _write_aligned(old: bytearray, program: Path) -> None:
    """Wine copies every section that does not start on a page of its file: 170 MB at each start."""
    (header,) = struct.unpack_from("<I", old, 0x3C)
    count, optional_size = struct.unpack_from("<H12xH", old, header + 6)
    optional = header + 24
    table = optional + optional_size
    headers = bytearray(old[: table + count * _SECTION_HEADER_SIZE].ljust(PAGE, b"\0"))
    struct.pack_into("<I", headers, optional + 36, PAGE)  # FileAlignment
    struct.pack_into("<I", headers, optional + 60, PAGE)  # SizeOfHeaders

    with program.open("wb") as new:
        new.seek(PAGE)
        for index in range(count):
            extent = table + index * _SECTION_HEADER_SIZE + 16  # SizeOfRawData, PointerToRawData
            size, start = struct.unpack_from("<II", old, extent)
            padding = -size % PAGE
            struct.pack_into("<II", headers, extent, size + padding, new.tell() if size else 0)
            new.write(memoryview(old)[start : start + size])
            new.write(bytes(padding))
        new.seek(0)
        new.write(headers)
