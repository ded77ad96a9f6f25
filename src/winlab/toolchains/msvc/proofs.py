"""The programs that a newly unpacked MSVC and SDK must build."""

from winlab.catalog.names import Toolset
from winlab.guest.arch import ARCHES
from winlab.toolchains.proof import Proof

_LAYERS = ("msvc", "sdk")
_PROGRAM = r"""
#include <windows.h>
#include <stdexcept>
#include <stdio.h>
int main() {
    try {
        throw std::runtime_error(GetCurrentProcessId() ? "works" : "");
    } catch (const std::exception &error) {
        printf("%s: _MSC_VER %d, %d bits\n", error.what(), _MSC_VER, (int)(8 * sizeof(void *)));
    }
}
"""
# /FS goes through mspdbsrv.exe, as CMake's check of the compiler does.
_BUILDS = r"""
cl /nologo /EHsc /O2 /MD /Ferelease.exe proof.cpp
.\release.exe
cl /nologo /EHsc /MDd /Zi /FS /Fedebug.exe proof.cpp
.\debug.exe
"""
_MANIFEST = '<assembly xmlns="urn:schemas-microsoft-com:asm.v1" manifestVersion="1.0"/>'
_RESOURCES = r"""
rc /nologo proof.rc
cl /nologo /MD proof.c proof.res
mt /nologo /manifest proof.xml /outputresource:proof.exe;1
.\proof.exe
"""


def compiler(toolset: Toolset, arch: str) -> Proof:
    line = rf"works: _MSC_VER 19\d\d, {ARCHES[arch].bits} bits"  # its banner has shown the rest
    title = f"{toolset.name} builds and runs a program in Release and Debug"
    return Proof(title, _BUILDS, rf"(?s){line}.*{line}", {"proof.cpp": _PROGRAM}, _LAYERS)


def resources() -> Proof:
    files = {
        "proof.c": '#include <stdio.h>\nint main(void) { return puts("works") < 0; }\n',
        "proof.rc": '#include <winver.h>\n2 RCDATA { "winlab" }\n',
        "proof.xml": _MANIFEST,
    }
    return Proof(
        "the Windows SDK's rc and mt add resources to a program", _RESOURCES, "works", files, ("sdk",)
    )


def x86_host() -> Proof:
    script = r'"%VCToolsInstallDir%bin\Hostx86\x86\cl.exe"'
    fix = "Install the 32-bit half of Wine: in Debian, wine32:i386."
    return Proof("MSVC's 32-bit compiler starts", script, r"\b19\.\d+", layers=("msvc",), under_wine=fix)
