"""Compiles strict.dll and strict32.dll. They lie beside their source, so the local lab needs no compiler.

python -m scripts.build_strict
"""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from winlab.machine.wine.exports import STRICT, STRICT_32
from winlab.toolchains.llvm.zig import unpack_program, wheel_files, write_files

ZIGLANG = "0.14.1"
OF_NTDLL = re.compile(r"Nt[A-Z]|Rtl|Ldr|[_a-z]")  # it has a few of C's functions too
MACHINES = {STRICT: ("x86_64", "i386:x86-64"), STRICT_32: ("i686", "i386")}  # for clang and for dlltool


def build(dll: Path) -> bytes:
    """The same source always gives the same bytes."""
    processor, machine = MACHINES[dll]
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
        shutil.copytree(STRICT.parent, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.dll"))
        sources = sorted(path.name for path in folder.glob("*.c"))
        flags = "-c -Os -Wall -Werror -fno-stack-protector -D_CRTIMP="
        places = "-nostdinc -isystem include -isystem libc/include/any-windows-any"
        zig("clang", f"--target={processor}-windows-gnu", *flags.split(), *places.split(), *sources)

        link = ["lld-link", "/dll", "/entry:start", "/export:start", "/Brepro", "/safeseh:no"]
        link += [f"/out:{dll.name}", *(source.replace(".c", ".o") for source in sources)]
        undefined = rf"undefined symbol: (?:\S+ )?{'_' * (dll == STRICT_32)}([\w@]+)\n"
        wanted = sorted(set(re.findall(undefined, zig(*link, "/errorlimit:0", check=False))))
        for library in ("ntdll", "kernelbase"):
            names = [name for name in wanted if bool(OF_NTDLL.match(name)) == (library == "ntdll")]
            (folder / "names.def").write_text("\n".join([f"LIBRARY {library}.dll", "EXPORTS", *names]))
            zig("dlltool", "-m", machine, "-k", "-d", "names.def", "-l", f"{library}.lib")
        zig(*link, "ntdll.lib", "kernelbase.lib")
        return (folder / dll.name).read_bytes()


if __name__ == "__main__":
    for dll in MACHINES:
        dll.write_bytes(build(dll))
