"""Compiles the binaries that winlab adds to Wine. They lie beside their source, so users need no compiler.

python -m scripts.build_wine_programs
"""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from winlab.machine.wine.cmd import CMD
from winlab.machine.wine.exports import STRICT, STRICT_32
from winlab.machine.wine.template import CONSOLE
from winlab.toolchains.llvm.zig import unpack_program, wheel_files, write_files

ZIGLANG = "0.14.1"
OF_NTDLL = re.compile(r"Nt[A-Z]|Rtl|Ldr|[_a-z]")  # it has a few of C's functions too
X64, X86 = ("x86_64", "i386:x86-64"), ("i686", "i386")  # for clang and for dlltool
MACHINES = {STRICT: X64, STRICT_32: X86, CMD: X64, CONSOLE: X64}


def build(binary: Path) -> bytes:
    """The same source always gives the same bytes."""
    (processor, machine), is_dll = MACHINES[binary], binary.suffix == ".dll"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        program = unpack_program(ZIGLANG, None, folder)

        def zig(*arguments: str, check: bool = True) -> str:
            done = subprocess.run([program, *arguments], cwd=folder, capture_output=True, text=True, env={})
            if check and done.returncode:
                raise SystemExit(done.stderr)
            return done.stderr

        for headers in ("include/", "libc/include/any-windows-any/"):
            write_files(wheel_files(ZIGLANG, f"lib/{headers}"), folder / headers)
        for source in binary.parent.glob("*.[ch]"):
            shutil.copy(source, folder)
        sources = sorted(path.name for path in folder.glob("*.c" if is_dll else f"{binary.stem}.c"))
        flags = "-c -Os -Wall -Werror -fno-stack-protector -D_CRTIMP="
        places = "-nostdinc -isystem include -isystem libc/include/any-windows-any"
        zig("clang", f"--target={processor}-windows-gnu", *flags.split(), *places.split(), *sources)

        kind = ["/dll", "/export:start"] if is_dll else ["/subsystem:console"]
        link = ["lld-link", *kind, "/entry:start", "/Brepro", "/safeseh:no"]
        link += [f"/out:{binary.name}", *(source.replace(".c", ".o") for source in sources)]
        undefined = rf"undefined symbol: (?:\S+ )?{'_' * (binary == STRICT_32)}([\w@]+)\n"
        wanted = sorted(set(re.findall(undefined, zig(*link, "/errorlimit:0", check=False))))
        libraries = ("ntdll", "kernelbase" if is_dll else "kernel32")  # kernel32 imports the DLLs
        for library in libraries:
            names = [name for name in wanted if bool(OF_NTDLL.match(name)) == (library == "ntdll")]
            (folder / "names.def").write_text("\n".join([f"LIBRARY {library}.dll", "EXPORTS", *names]))
            zig("dlltool", "-m", machine, "-k", "-d", "names.def", "-l", f"{library}.lib")
        zig(*link, *(f"{library}.lib" for library in libraries))
        return (folder / binary.name).read_bytes()


if __name__ == "__main__":
    for binary in MACHINES:
        binary.write_bytes(build(binary))
