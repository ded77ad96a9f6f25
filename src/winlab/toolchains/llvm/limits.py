"""What only Visual Studio has. When a build asks an llvm toolset for it, the project is not at fault."""

import re
from collections.abc import Iterable
from pathlib import Path

USE_MSVC = "Use an MSVC toolset, such as vs2022."

_TAIL = 1 << 20  # bytes
_REFUSAL = re.compile(r"\b(?:cl|link|lib|mt): error: the llvm toolsets have no ([^\r\n]+)", re.IGNORECASE)
_NO_PROGRAM = r"'(?:{0})(?:\.exe|\.bat)?' (?:is not recognized|failed)|Can't recognize '(?:{0})\b"
_NOT_IN_LIBCXX = "Microsoft C++ library, of which this code uses a part that libc++ lacks"
_PERMISSIVE = "permissive mode, in which MSVC binds a temporary to a reference that is not const"
_LIMITS = {
    "ATL, MFC or WinRT": r"'(?:atl\w+|afx\w*|wrl[/\w]*|winrt/[\w.]+|windows\.[\w.]+)\.h' file not found",
    "assembler": _NO_PROGRAM.format("ml64|ml") + r"|No CMAKE_ASM_MASM_COMPILER",
    "MSBuild, NMake or other Visual Studio program": (
        _NO_PROGRAM.format("msbuild|nmake|devenv|dumpbin|editbin|midl|mc|vcvars\\w*")
        + r"|could not find any instance of Visual Studio"
    ),
    "Microsoft C++ library, which a library that MSVC built needs": (
        r"undefined symbol: .*(?:\bstd::_(?-i:[A-Z])|\b__std_(?:find|min|max|reverse|fs_|init_once|smf))"
    ),
    "Microsoft C++ library, whose extensions this code uses": (
        r"'(?:ppl\w*|concurrent_\w+|concrt|agents|amp|yvals\w*)\.h' file not found|identifier 'stdext'"
    ),
    _NOT_IN_LIBCXX: (
        r"(?:cast from .* to|initialization of) 'std::exception'|deleted function 'from_chars'"
        r"|undefined template 'std::char_traits<|no (?:member|type|template) named '(?:"
        r"jthread|stop_(?:token|source|callback)|par|par_unseq|current_zone|zoned_time|locate_zone|utc_clock"
        r"|(?:cyl|sph)_\w+|(?:comp_)?ellint_\d|(?:assoc_)?(?:legendre|laguerre)|beta|expint|hermite|riemann_zeta"
        r"|generator|stacktrace|move_only_function|osyncstream|[io]?spanstream)' in namespace 'std"
    ),
    _PERMISSIVE: r"non-const lvalue reference to .* cannot bind to a temporary",
    "COM support library or intrinsic that this code uses": (
        r"undefined symbol: .*\b(?:_com_util::|_com_(?:issue|raise)_error|_u?div(?:64|128)\b)"
    ),
    "Windows SDK, and MinGW-w64 lacks this header of it": (
        r"'(?:TraceLogging\w+|DirectXMath|DirectML|webauthn|ProjectedFSLib|cfapi|icu)\.h' file not found"
    ),
    "static runtime of MSVC's own, which a library that MSVC built needs": (
        r"undefined symbol: (?:__GSHandlerCheck_\w+|__guard_dispatch_icall_fptr|__isa_available|_RTC_\w+)\b"
    ),
    "setargv.obj or other link option object": (
        r"could not open '(?:w?setargv|binmode|commode|noarg|noenv|newmode|threadlocale|invalidcontinue)\.obj"
    ),
    "#import of type libraries": r"#import of type library is an unsupported Microsoft feature",
    "AMX or newest AVX-512 intrinsics": r"(?:requires|needs) target feature '?(?:avx512|amx|evex)",
    "C mode in which, as in MSVC's, a typedef may change between int and long": (
        r"typedef redefinition with different types \((?:'(?:unsigned )?(?:int|long)'(?: vs |\))){2}"
    ),
    "character sets but UTF-8 and Windows-1252": (
        r"UTF-(?:16|32) \([LB]E\) byte order mark detected"
        r"|invalid value '[^']*' in '[/-](?:source|execution|finput|fexec)-charset"
    ),
    "OpenMP runtime that can share a process with Intel's": r"OMP: Error #15\b",
    "compiler that nvcc accepts": (
        r"nvcc fatal +: (?:Cannot find compiler|Host compiler targets|Could not set up the env)"
        r"|Microsoft Visual Studio configuration file|unsupported Microsoft Visual Studio version"
        r"|libc\+\+ is not supported"
    ),
}
# Where the error only says that no function matches, what clang notes of the candidates tells.
_IN_NOTES = {
    _NOT_IN_LIBCXX: r"fstream\(.*note: .*no known conversion from '(?:const )?(?:std::)?wstring'",
    _PERMISSIVE: r"note: candidate .* not viable: expects an lvalue for",
}


def limit_met(lines: Iterable[str], toolset: str, log: Path | None = None) -> str | None:
    """The reason, for a failure whose telling `lines` ask for something that the toolset lacks.

    The toolset's own programs say so in the `log`, where other errors may tell more.
    """
    text = "\n".join(lines)
    found = (missing for missing, pattern in _LIMITS.items() if re.search(pattern, text, re.IGNORECASE))
    tail = _tail(log) if log else ""
    noted = (
        missing for missing, note in _IN_NOTES.items() if "no matching" in text and re.search(note, tail)
    )
    refusal = _REFUSAL.search(tail)
    missing = refusal[1].strip() if refusal else next(found, None) or next(noted, None)
    return missing and f"{toolset} is not MSVC, and has no {missing}. {USE_MSVC}"


def _tail(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _TAIL))
        return file.read().decode(errors="replace")
