"""What kind of project a folder holds."""

import re
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Literal

from winlab.api.init.cibuildwheel import Cibuildwheel, WheelBuild
from winlab.api.init.metadata import Metadata, look_up, read_metadata, read_text
from winlab.api.init.pythons import choose_pythons
from winlab.api.init.testing import Tests, find_tests
from winlab.api.init.tox import Tox
from winlab.api.init.workflows import Workflows, read_workflows
from winlab.catalog.catalog import Catalog

_BACKENDS = {"mesonpy": "meson-python", "scikit_build_core": "scikit-build-core", "": "setuptools"}
_BUILDS_EXTENSIONS = re.compile(r"ext[_-]modules|Extension\(|cffi_modules|cythonize|mypycify|skbuild")
_COMPILERS = re.compile(r"cython|pybind11|nanobind|mypyc|cmake")
_CALLS_CMAKE = re.compile(r"(?i)cmake|skbuild|scikit[-_]build")
_ASKS_GIT = re.compile(r"scm|vcs|versioneer|versioningit|git[-_]versioning|dunamai")
_SPECIAL_TESTS = re.compile(r"(?i)disable|skip|\bno_|_no_|without|fuzz|bench|perf|cuda|slow|network")
_LOADS_LIBRARIES = re.compile(r"\b(dlopen|CDLL|WinDLL|LoadLibrary|load_library)\(")


@dataclass(frozen=True)
class Project:
    kind: Literal["python", "cmake", "meson", "unknown"]
    description: str
    pythons: tuple[str, ...] = ()
    compiled: bool = True
    tools: tuple[str, ...] = ()
    builds_in_temp: bool = False  # unless it is told a folder, so that nothing is left to collect
    needs_git: bool = False
    is_sdist: bool = False
    wheel: WheelBuild | None = None
    has_modules: bool = False  # compiled ones, as against only programs
    loads_libraries: bool = False  # so a .pyd may be a plain DLL, which cannot be imported
    tests: Tests | None = None
    has_native_tests: bool = False
    definitions: tuple[str, ...] = ()  # for CMake
    msvc: str = "vs2022"
    comments: tuple[str, ...] = ()


def detect_project(folder: Path, catalog: Catalog) -> Project:
    metadata = read_metadata(folder)
    workflows = read_workflows(metadata)
    wheels, tox = Cibuildwheel(metadata, workflows.cibuildwheel), Tox(metadata)
    pythons = choose_pythons(metadata, catalog, wheels, workflows.pythons, tox.pythons)
    if (folder / "setup.py").is_file() or metadata.pyproject.keys() & {"build-system", "project"}:
        # tox is read only if cibuildwheel runs no tests, so that only then is it commented on.
        declared = chain(
            (each.test_settings(pythons[-1]) for each in (wheels, tox)), workflows.test_settings()
        )
        wheel, tests = wheels.wheel_build(pythons), find_tests(metadata, declared)
        project = replace(_python_project(metadata), pythons=pythons, wheel=wheel, tests=tests)
    else:
        metadata.comments[:] = [each for each in metadata.comments if not each.startswith("Python ")]
        project = _native_project(folder, pythons[-1:], workflows)
    old_runner = workflows.runners and set(workflows.runners) == {"windows-2019"}
    return replace(
        project, msvc="vs2019" if old_runner else "vs2022", comments=tuple(dict.fromkeys(metadata.comments))
    )


def _native_project(folder: Path, pythons: tuple[str, ...], workflows: Workflows) -> Project:
    if text := read_text(folder / "CMakeLists.txt"):
        return Project(
            "cmake",
            "a CMake project",
            pythons if re.search(r"(?i)find_package\s*\(\s*(python|pybind11|nanobind)", text) else (),
            tools=("cmake", "ninja", *(("git",) if "GIT_REPOSITORY" in text else ())),
            has_native_tests=bool(re.search(r"(?im)^\s*(enable_testing\s*\(|include\s*\(\s*CTest)", text)),
            definitions=(*(workflows.cmake_definitions() or _test_switches(text)), *_old_policies(text)),
        )
    if text := read_text(folder / "meson.build"):
        has_tests = bool(re.search(r"(?m)^\s*(test\s*\(|subdir\s*\(\s*'test)", text))
        tools = ("ninja", "git") if _clones_subprojects(folder) else ("ninja",)
        return Project("meson", "a Meson project", pythons, tools=tools, has_native_tests=has_tests)
    return Project("unknown", "a folder with no known build system", pythons)


def _test_switches(text: str) -> list[str]:
    """For tests that are off unless asked for, such as by option(X_BUILD_TESTS "" OFF)."""
    pattern = (
        r'(?im)^\s*option\s*\(\s*((?:\w+_)?(?:UNIT_?)?TEST(?:S|ING)?)\s+"[^"]*"\s*(?:OFF|NO|FALSE|0)?\s*\)'
    )
    names = [name for name in re.findall(pattern, text) if not _SPECIAL_TESTS.search(name)]
    return [f"-D{name}=ON" for name in sorted(names, key=len)[:1]]


def _old_policies(text: str) -> list[str]:
    """CMake 4 refuses a project that names no version from 3.5 on."""
    found = re.search(r"(?i)cmake_minimum_required\s*\(\s*VERSION\s+(?:[\d.]+\.\.\.)?(\d+)\.(\d+)", text)
    return ["-DCMAKE_POLICY_VERSION_MINIMUM=3.5"] if found and (int(found[1]), int(found[2])) < (3, 5) else []


def _python_project(metadata: Metadata) -> Project:
    folder = metadata.folder
    module = re.split(r"[.:]", "".join(metadata.strings("build-system", "build-backend")))[0]
    requires = " ".join(metadata.strings("build-system", "requires")).lower()
    build_files = read_text(folder / "setup.py") + read_text(folder / "pyproject.toml")
    builds_in_temp = module in ("mesonpy", "scikit_build_core")
    uses_rust = module == "maturin" or bool(re.search(r"setuptools[-_]rust", requires))
    compiled = (
        builds_in_temp
        or uses_rust
        or bool(_BUILDS_EXTENSIONS.search(build_files) or _COMPILERS.search(requires))
    )
    needs_git = (folder / ".git").is_dir() and bool(_ASKS_GIT.search(requires))
    uses_cmake = compiled and module != "mesonpy" and bool(_CALLS_CMAKE.search(build_files))
    tools = {
        "cmake": uses_cmake,
        "ninja": uses_cmake or builds_in_temp,
        "rust": uses_rust,
        "git": needs_git or _clones_subprojects(folder),
    }
    sources = (
        file for package in metadata.packages for file in package.rglob("*.py") if "test" not in file.name
    )
    bindings = look_up(metadata.pyproject, "tool", "maturin", "bindings")
    return Project(
        "python",
        f"a {'' if compiled else 'pure Python '}project that builds with {_BACKENDS.get(module, module)}",
        compiled=compiled,
        tools=tuple(tool for tool, needed in tools.items() if needed),
        builds_in_temp=builds_in_temp,
        needs_git=needs_git,
        is_sdist=(folder / "PKG-INFO").is_file(),
        has_modules=compiled and bindings not in ("bin", "cffi", "uniffi"),
        loads_libraries=compiled and any(_LOADS_LIBRARIES.search(read_text(file)) for file in sources),
    )


def _clones_subprojects(folder: Path) -> bool:
    return any("[wrap-git]" in read_text(wrap) for wrap in folder.glob("subprojects/*.wrap"))
