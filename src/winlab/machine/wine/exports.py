"""Gives a Wine 8 prefix the Windows functions without which Python 3.12 and Rust programs crash.

They are added to the prefix's own copies of Wine's DLLs, so layers stay as they are on real Windows. One
more makes a stack overflow a crash, as it is there. kernel32.dll also gains an import of strict.dll.
"""

import struct
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

STRICT = Path(__file__).with_name("strict") / "strict.dll"
STRICT_32 = STRICT.with_name("strict32.dll")

# For WINEDLLOVERRIDES. Python's _wmi calls a stub of Wine's; `platform` has another way without it.
OVERRIDE = "kernel32=n,b;_wmi.pyd=d"

# With this mark in a file, Wine loads its own original instead.
BUILTIN, CHANGED = b"Wine builtin DLL", b"Wine changed DLL"
_STRICT_THERE = "winlab-strict.dll"
_WRITABLE_CODE = 0xE0000020


@dataclass(frozen=True)
class Function:
    """x64 code, in hexadecimal: `before`, a call of the export or import `calls`, then `after`."""

    before: str
    calls: str | None = None
    after: str = ""
    wraps: bool = False  # then it jumps to the function of its name that the DLL had


# shutil.copy2 uses it. The progress routine and the cancel flag are not passed on.
_COPY_FILE_2 = Function(
    "4883ec38"  # sub rsp, 56
    "31c0 4d85c0 7404 418b4004"  # eax = parameters ? parameters->dwCopyFlags : 0
    "89442428"  # the sixth argument = eax
    "4531c0 4531c9 4c89442420",  # the third, fourth and fifth = NULL
    "CopyFileExW",
    "85c0 b800000000 750e"  # on success, eax = S_OK
    "650fb7042568000000 0d00000780"  # or else, eax = HRESULT_FROM_WIN32(GetLastError())
    "4883c438 c3",  # add rsp, 56; ret
)
# Only what os.getppid uses: a snapshot of nothing, which is the process's own handle, and the ids in it.
_SNAPSHOTS = {
    "PssCaptureSnapshot": Function(
        "b832000000 85d2 7505"  # if there are any flags, return ERROR_NOT_SUPPORTED
        "498909 31c0 c3"  # *snapshot = process; return 0
    ),
    "PssQuerySnapshot": Function(
        "53 4883ec30 4c89c3"  # push rbx; sub rsp, 48; rbx = buffer
        "41b930000000 48c744242000000000",  # the fourth argument = 48, the fifth = NULL
        "NtQueryInformationProcess",
        "8b4b20 894b1c 8b4b28 894b20"  # move the two ids to where PSS_PROCESS_INFORMATION has them
        "4883c430 5b c3",  # add rsp, 48; pop rbx; ret
    ),
    "PssFreeSnapshot": Function("31c0 c3"),
}
# Rust's standard library uses it. SystemFunction036 is RtlGenRandom, which takes the same arguments.
_PROCESS_PRNG = Function("4883ec28", "SystemFunction036", "0fb6c0 4883c428 c3")
# Every thread starts here. Wine leaves itself one page in which to handle a stack overflow, runs out of that
# too, and then ends the process with exit code 0. This makes the stack's last 64 KB its guard.
_THREAD_START = Function(
    "51 52 4150 4883ec30"  # push rcx, rdx and r8; sub rsp, 48
    "65c7042548170000 00000100"  # TEB.GuaranteedStackBytes = 64 KB
    "65488b0c2578140000 4881c100100000"  # rcx = TEB.DeallocationStack + 4 KB
    "488d8100000100 654889042510000000"  # TEB.StackLimit = rcx + 64 KB
    "ba00000100 41b804010000 4c8d4c2420",  # 64 KB, PAGE_READWRITE | PAGE_GUARD, room for the old protection
    "VirtualProtect",
    "4883c430 4158 5a 59",  # add rsp, 48; pop r8, rdx and rcx
    wraps=True,
)


def install(windows: Path) -> None:
    """Adds no function that this Wine has."""
    system = windows / "system32"
    if (of_32_bits := windows / "syswow64/kernel32.dll").exists():
        of_32_bits.write_bytes(_with_exports(of_32_bits.read_bytes(), {}, strict=True))
        of_32_bits.with_name(_STRICT_THERE).write_bytes(STRICT_32.read_bytes())
    kernel32, primitives = system / "kernel32.dll", system / "bcryptprimitives.dll"
    original = kernel32.read_bytes()
    added = {} if b"\0CopyFile2\0" in original else {"CopyFile2": _COPY_FILE_2, **_SNAPSHOTS}
    kernel32.write_bytes(
        _with_exports(original, {**added, "BaseThreadInitThunk": _THREAD_START}, strict=True)
    )
    (system / _STRICT_THERE).write_bytes(STRICT.read_bytes())
    if not primitives.exists():
        original = (system / "advapi32.dll").read_bytes()
        primitives.write_bytes(_with_exports(original, {"ProcessPrng": _PROCESS_PRNG}))


def _with_exports(original: bytes, added: Mapping[str, Function], strict: bool = False) -> bytes:
    """The DLL with one more section, which holds the functions and new tables."""
    import pefile

    dll = pefile.PE(data=original.replace(BUILTIN, CHANGED, 1), fast_load=True)
    dll.parse_data_directories([0, 1])  # exports and imports
    imports = {
        function.name: function.address - dll.OPTIONAL_HEADER.ImageBase
        for library in dll.DIRECTORY_ENTRY_IMPORT
        for function in library.imports
    }
    table, start = dll.DIRECTORY_ENTRY_EXPORT.struct, dll.OPTIONAL_HEADER.SizeOfImage

    def array(address: int, kind: str, count: int) -> list[int]:
        return list(struct.unpack_from(f"<{count}{kind}", dll.get_data(address, 4 * count)))

    addresses = array(table.AddressOfFunctions, "I", table.NumberOfFunctions)
    texts = array(table.AddressOfNames, "I", table.NumberOfNames)
    ordinals = array(table.AddressOfNameOrdinals, "H", table.NumberOfNames)
    names = {
        dll.get_string_at_rva(text): (text, ordinal) for text, ordinal in zip(texts, ordinals, strict=True)
    }

    section = bytearray()
    for name, function in added.items():
        addresses.append(start + len(section))
        section += bytes.fromhex(function.before)
        if function.calls:
            callee = function.calls.encode()
            section += b"\xff\x15" if callee in imports else b"\xe8"
            address = imports.get(callee) or addresses[names[callee][1]]
            section += struct.pack("<i", address - (start + len(section) + 4))
        section += bytes.fromhex(function.after)
        if function.wraps:
            wrapped = addresses[names[name.encode()][1]]
            section += struct.pack("<Bi", 0xE9, wrapped - (start + len(section) + 5))
        section += b"\0"
        names[name.encode()] = (start + len(section), len(addresses) - 1)
        section += name.encode() + b"\0"

    def append(kind: str, values: list[int]) -> int:
        section.extend(bytes(-len(section) % 4))
        address: int = start + len(section)
        section.extend(struct.pack(f"<{len(values)}{kind}", *values))
        return address

    table.NumberOfFunctions, table.NumberOfNames = len(addresses), len(names)
    table.AddressOfFunctions = append("I", addresses)
    table.AddressOfNames = append("I", [names[name][0] for name in sorted(names)])
    table.AddressOfNameOrdinals = append("H", [names[name][1] for name in sorted(names)])

    if strict:
        file_name = append("B", [*_STRICT_THERE.encode(), 0])
        is_32_bit = dll.PE_TYPE == pefile.OPTIONAL_HEADER_MAGIC_PE
        first_export = [1 | 1 << 31, 0] if is_32_bit else [1, 1 << 31, 0, 0]  # by its ordinal
        descriptor = [append("I", first_export), 0, 0, file_name, append("I", first_export)]
        directory, count = dll.OPTIONAL_HEADER.DATA_DIRECTORY[1], len(dll.DIRECTORY_ENTRY_IMPORT)
        descriptors = [*array(directory.VirtualAddress, "I", 5 * count), *descriptor, *[0] * 5]
        directory.VirtualAddress, directory.Size = append("I", descriptors), 4 * len(descriptors)

    alignment = dll.OPTIONAL_HEADER.SectionAlignment
    section.extend(bytes(-len(section) % alignment))
    header_offset = dll.sections[-1].get_file_offset() + 40
    dll.FILE_HEADER.NumberOfSections += 1
    dll.OPTIONAL_HEADER.SizeOfImage += len(section)
    image = dll.write() + bytes(-len(original) % alignment)
    header = (b".winlab", len(section), start, len(section), len(image), _WRITABLE_CODE)
    struct.pack_into("<8s4I12xI", image, header_offset, *header)
    return bytes(image + section)
