"""The agent as one folder: a small pinned CPython, and the `guest` package."""

import functools
import shutil
import tempfile
import zipfile
from pathlib import Path

from winlab import guest
from winlab.store import conda
from winlab.store.trees import Tree, make_tree, sha256_of
from winlab.waits import Wait

# conda-forge's win-64 package, its SHA-256, and the files taken from it.
PACKAGES = (
    (
        "python-3.11.16-hb12b558_0_cpython.conda",
        "2d6b42b3749d92a07ebb74fb02e1c4a3b8082cc2dede986351f8fd07a803de56",
        "python.exe python311.dll DLLs/_ctypes.pyd DLLs/_hashlib.pyd DLLs/_queue.pyd DLLs/_socket.pyd "
        "DLLs/_ssl.pyd DLLs/select.pyd DLLs/unicodedata.pyd",
    ),
    (
        "libffi-3.7.0-h3d046cb_1.conda",
        "613e8077c5cca5df7fe84ade7d5050301bee3c6c4c450ffe61d34a349ab4f11c",
        "Library/bin/ffi-8.dll",
    ),
    (
        "libzlib-1.3.2-hfd05255_3.conda",
        "0629c2cc0404d3bb29d6baa7b4ba62da80797015e86de050db81ea5a07050527",
        "Library/bin/zlib.dll",
    ),
    (
        "openssl-3.6.4-hf411b9b_0.conda",
        "9dddb559ba49744d5d94092d8d13cb0567f5c3b3f439f3acf28433d1f4256acc",
        "Library/bin/libcrypto-3-x64.dll Library/bin/libssl-3-x64.dll",
    ),
    (
        "vc14_runtime-14.51.36247-habf1de7_41.conda",
        "4e4cb599cdc41bf2109d1464c127b5bcbddf548ce3e322e612afb691338b48f8",
        "vcruntime140.dll",
    ),
)
LEFT_OUT = (
    "asyncio distutils ensurepip idlelib lib2to3 multiprocessing pydoc_data site-packages sqlite3 test "
    "tkinter turtle turtledemo unittest venv xml xmlrpc"
)
PROGRAM = "winlab-agent.exe"  # build scripts like to end every python.exe
GUEST = Path(guest.__file__).parent


def interpreter_tree() -> Tree:
    wait = Wait("Installing the agent's Python", "agent's python", typical=5)
    return make_tree("cpython", [PACKAGES, LEFT_OUT], _build_interpreter, wait)


def agent_tree() -> Tree:
    """The agent starts with `PROGRAM -m guest`, from wherever this tree lies."""
    interpreter = interpreter_tree()

    def build(files: Path) -> None:
        shutil.copytree(interpreter.files, files, dirs_exist_ok=True)
        (files / "python.exe").rename(files / PROGRAM)
        shutil.copytree(GUEST, files / "guest", ignore=shutil.ignore_patterns("__pycache__"))

    return make_tree("agent", [interpreter.key, PROGRAM, _guest_hashes()], build)


@functools.cache
def _guest_hashes() -> dict[str, str]:
    return {path.relative_to(GUEST).as_posix(): sha256_of(path) for path in GUEST.rglob("*.py")}


def _build_interpreter(files: Path) -> None:
    with tempfile.TemporaryDirectory(dir=files.parent) as scratch:
        for package, sha256, wanted in PACKAGES:
            unpacked = Path(scratch, package)
            conda.extract(f"{conda.channel_url()}/win-64/{package}", sha256, unpacked)
            for name in wanted.split():
                shutil.copy2(unpacked / name, files)
        _zip_standard_library(Path(scratch, PACKAGES[0][0], "Lib"), files / "python311.zip")
    # With a ._pth file CPython ignores the registry, PYTHON* variables and site-packages.
    (files / "python311._pth").write_text("python311.zip\n.\n")


def _zip_standard_library(library: Path, target: Path) -> None:
    """Compiled modules in one file start faster than a folder, and hold no path."""
    with zipfile.ZipFile(target, "w") as archive:
        for compiled in sorted(library.rglob("*.cpython-311.pyc")):
            module = compiled.parent.parent.relative_to(library) / compiled.name.partition(".")[0]
            if module.parts[0] not in LEFT_OUT.split():
                archive.writestr(zipfile.ZipInfo(f"{module.as_posix()}.pyc"), compiled.read_bytes())
