"""The commands that run a project's tests, so written that they import the installed package."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from winlab.api.init.commands import Command, missing_file
from winlab.api.init.metadata import TEST_NAMES, Metadata, look_up, read_ini, read_text, strings, table

EMPTY_FOLDER = "winlab-empty"

_TAKES_A_VALUE = re.compile(
    r"-[kmnpoWrc]|--(tb|timeout|durations|maxfail|numprocesses|dist|ignore|ignore-glob|deselect|color|reruns"
    r"|rootdir|import-mode|basetemp|junit-?xml|cov|cov-\w+|parallel-threads|iterations|log-level|config-file)"
)
_NOT_WANTED = re.compile(r"--(no-)?cov|--junit-?xml|--basetemp|--color")
_TEST = r"(?<!la)test"
# By the name of the module or script, or of a function that the code calls: `twine -r testpypi` runs none.
_RUNS_TESTS = re.compile(
    rf"(?i)python(?: -[XW] \S+| -[^mc]\S*)* "
    rf"(?:-m (?:nose|twisted\.trial|\S*{_TEST})|-c .*{_TEST}[\w.]*\(|(?!-)\S*(?:{_TEST}|check)\S*\.py)"
)
_HELPER = re.compile(
    r"(?m)^(?:from (?:\.|tests?\.)?|import )(_?(?:helpers?|utils?|common|support|conftest))\b"
)
_RUNS_A_LINTER = re.compile(
    r"""(?:\(\s*\[\s*["']|^ *import |^ *from )(pyright|mypy|flake8|ruff|pylint|black)"""
    r"""(?:["']\s*[,\]]|[. \n])""",
    re.M,
)
_MOST_MODULES = 12  # that a command names one by one


class NotCarriedError(Exception):
    """Says why a command cannot be a step."""


class Runners:
    def __init__(self, metadata: Metadata) -> None:
        self._metadata, self._folder = metadata, metadata.folder
        self._config = _pytest_config(metadata)
        self.pytest_options = " ".join(strings(self._config.get("addopts")))
        self._declared_paths = " ".join(strings(self._config.get("testpaths"))).split()
        # Python looks in the current folder first, so such a package hides the installed one.
        self._flat = any(package.parent == self._folder for package in metadata.packages)

    @cached_property
    def imported(self) -> set[str]:
        """The top-level modules that the tests import outright."""
        return set(re.findall(r"(?m)^(?:import|from) (\w+)", self.code))

    @cached_property
    def code(self) -> str:
        """All of the tests' Python."""
        files = [file for place in self._places for file in _python_files(place, "*.py")]
        return "\n".join(map(read_text, [*files, self._folder / "conftest.py"]))

    @property
    def may_import_the_source(self) -> bool:
        return self._flat and bool(re.search(r"sys\.path\.insert\(0|sys\.path\[:0\]", self.code))

    def carried(self, command: Command) -> Command | None:
        """None for a command that runs no tests."""
        if command.cwd and not self._metadata.has(command.cwd):
            command = replace(command, cwd="")  # an empty folder, to get away from the source
        if (arguments := command.after("pytest")) is not None:
            return self._pytest(replace(command, words=("pytest", *arguments)))
        if not _RUNS_TESTS.match(" ".join(command.words)):
            return None
        if missing := missing_file(command, self._metadata):
            raise NotCarriedError(f"this folder has no {missing}")
        if self._discovers_nothing(command):
            raise NotCarriedError("it would find no tests in this folder")
        if not self._flat or command.cwd:
            return command
        if self._reads_the_source_folder(command):
            raise NotCarriedError("it would import the source folder, not the installed package")
        isolated = ("-I",) * any(word in ("-m", "-c") for word in command.words)
        return replace(command, words=("python", *isolated, *command.words[1:]))

    def discovered(self) -> Command | None:
        if "--pyargs" in self.pytest_options and self._declared_paths:
            return self._pytest(Command(("pytest",)))
        if not self._places:
            return None
        return self._unittest() or self._pytest(Command(("pytest",)))

    def _discovers_nothing(self, command: Command) -> bool:
        """A source package often lacks the `__init__.py` of its tests."""
        arguments, top = command.after("unittest"), self._folder / command.cwd
        if arguments is None or any(word not in ("discover", "-v", "-b", "-q", "-f") for word in arguments):
            return False
        found = (file.relative_to(top).parents[:-1] for file in top.rglob("test*.py"))
        return not any(all(_is_package(top / folder) for folder in folders) for folders in found)

    def _reads_the_source_folder(self, command: Command) -> bool:
        if (arguments := command.after("unittest")) is None:
            return any(word.endswith(".py") and Path(word).parent == Path() for word in command.words)
        named = [word for word in arguments if not word.startswith("-") and word != "discover"]
        if "discover" in arguments and named and self._metadata.has(named[0]):
            start = self._folder / named[0]
            return start == self._folder or "-t" in arguments or self._dotted(start) is not None
        packages = [package.name for package in self._metadata.packages]
        return not named or named[0].partition(".")[0] not in packages

    def _pytest(self, command: Command) -> Command:
        options, targets = _split_arguments(command.words[1:])
        by_name = "--pyargs" in options or "--pyargs" in self.pytest_options
        base = self._folder / command.cwd
        if not by_name:
            for target in targets:
                if not self._metadata.has(f"{command.cwd or '.'}/{target.partition('::')[0]}"):
                    raise NotCarriedError(f"this folder has no {target}")
            if not command.cwd and targets in ([], ["."]):
                targets = [place.relative_to(self._folder).as_posix() for place in self._places]
                if not targets:
                    raise NotCarriedError("this folder has no tests")
            dotted = [self._dotted(base / target) for target in targets]
            if any(dotted):
                options.append("--pyargs")
                targets = [name or target for name, target in zip(dotted, targets, strict=True)]
        paths = [
            base / target.partition("::")[0]
            for target in targets
            if not by_name and self._metadata.has(target)
        ]
        options += [
            f"--ignore={Path(os.path.relpath(file, base)).as_posix()}" for file in self._incomplete(paths)
        ]
        if re.search(r"(^|\s)--cov\b", self.pytest_options):  # some tests are skipped on Windows
            options.append("--no-cov")
        if "import-mode" not in " ".join([*options, self.pytest_options]):
            options[:0] = self._import_mode(paths)
        env = {
            **command.env,
            **({"PYTHONSAFEPATH": "1"} if self._flat else {}),
        }  # for Pythons that tests start
        names = targets or self._declared_paths
        # pytest reads the conftest.py of a folder of that name first, and then refuses the installed one.
        shadowed = any(self._metadata.has(f"{name}/**/conftest.py") for name in names)
        if shadowed and not command.cwd and (by_name or "--pyargs" in options):
            return Command(("pytest", *options, *names), env, EMPTY_FOLDER)
        return Command(("pytest", *options, *targets), env, command.cwd)

    def _incomplete(self, paths: Sequence[Path]) -> Iterator[Path]:
        for file in (file for path in paths if path.is_dir() for file in _test_files(path)):
            if why := next(self._lacks(read_text(file)), None):
                self._metadata.leave_out(f"the tests in {file.name}", why)
                yield file

    def _lacks(self, code: str) -> Iterator[str]:
        # By default setuptools packs `test*.py` into a source package, but not their helpers.
        for name in _HELPER.findall(code) if self._metadata.has("PKG-INFO") else ():
            if not (self._metadata.has(f"**/{name}.py") or self._metadata.has(f"**/{name}/")):
                yield f"this folder has no {name}.py"
        for name in _RUNS_A_LINTER.findall(code):
            yield f"they run {name}, which checks the source and not the build"

    def _import_mode(self, paths: Sequence[Path]) -> list[str]:
        """pytest would put the folder that holds the tests' package first on Python's path."""
        roots = [_above_packages(path if path.is_dir() else path.parent) for path in paths]
        if not (self._flat or any(self._holds_code(root) for root in roots)):
            return []
        # Last on the path, a package named `test` would lose to the standard library's.
        return [
            "--import-mode=importlib" if self._metadata.has("test/__init__.py") else "--import-mode=append"
        ]

    def _holds_code(self, folder: Path) -> bool:
        module = folder / f"{self._metadata.name.replace('-', '_')}.py"
        return module.exists() or any(package.parent == folder for package in self._metadata.packages)

    def _unittest(self) -> Command | None:
        """pytest would also call helpers such as test_main(), so it is only for suites that know it."""
        place, *others = self._places
        files = _test_files(place)
        plain = all(re.search(r"unittest|TestCase", read_text(file)) for file in files)
        if others or self._config or "pytest" in self.imported or not plain or any(place.glob("conftest.py")):
            return None
        python = ("python", *("-I",) * self._flat, "-m", "unittest")
        if dotted := self._dotted(place):
            package = dotted.partition(".")[0]
            if self._has_test_function(package, files):
                code = f"import sys, {package}; sys.exit(not {package}.test().wasSuccessful())"
                return Command((*python[:-2], "-c", code))
            if len(files) <= _MOST_MODULES:
                return Command((*python, *filter(None, map(self._dotted, files))))
            return Command((*python, "discover", dotted)) if "." in dotted and _is_package(place) else None
        top = _above_packages(place)
        nested = any(file.parent != place and not _is_package(file.parent) for file in files)
        if place.is_file() or nested or self._holds_code(top):
            return None
        pattern = () if all(file.name.startswith("test") for file in files) else ("-p", "*test*.py")
        where = [path.relative_to(self._folder).as_posix() for path in (place, top)]
        return Command((*python, "discover", "-s", where[0], "-t", where[1], *pattern))

    def _has_test_function(self, name: str, files: Sequence[Path]) -> bool:
        """A package's `test()` that returns unittest's result knows best which of its modules apply."""
        text = read_text(next(each for each in self._metadata.packages if each.name == name) / "__init__.py")
        returns = re.search(r"(?ms)^def test\((?:(?!^def |^class ).)*?^ +return \S", text)
        return bool(returns) and any("TextTestRunner" in each for each in (text, *map(read_text, files)))

    def _dotted(self, path: Path) -> str | None:
        """The module's name, for a path in a package: only the installed copy has the compiled modules."""
        for package in self._metadata.packages:
            if path.is_relative_to(package):
                return re.sub(r"\.py(?=$|::)", "", path.relative_to(package.parent).as_posix()).replace(
                    "/", "."
                )
        return None

    @cached_property
    def _places(self) -> list[Path]:
        """The folders or files that hold the tests."""
        packages = self._metadata.packages
        candidates = (
            [self._folder / name for name in self._declared_paths if self._metadata.has(name)],
            [self._folder / name for name in TEST_NAMES],
            [package / name for package in packages for name in TEST_NAMES if self._holds_all(package, name)],
            packages,
            [path for name in TEST_NAMES for path in sorted(self._folder.glob(f"py*/{name}"))],
            sorted(self._folder.glob("test*.py")),
        )
        return next(filter(None, ([path for path in paths if _test_files(path)] for paths in candidates)), [])

    def _holds_all(self, package: Path, name: str) -> bool:
        return all(file.is_relative_to(package / name) for file in _test_files(package))


def _split_arguments(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    options, targets, words = [], [], list(arguments)
    while words:
        word = words.pop(0)
        valued = words and _TAKES_A_VALUE.fullmatch(word) and not words[0].startswith("-")
        value = [words.pop(0)] if valued else []
        if not word.startswith("-"):
            targets.append(word.replace("\\", "/").removeprefix("./").rstrip("/") or ".")
        elif not _NOT_WANTED.match(word):
            options += [word, *value]
    return options, targets


def _pytest_config(metadata: Metadata) -> dict[str, Any]:
    in_toml = table(look_up(metadata.pyproject, "tool", "pytest"))
    sections = (("pytest.ini", "pytest"), ("tox.ini", "pytest"), ("setup.cfg", "tool:pytest"))
    first, *rest = (read_ini(read_text(metadata.folder / name)).get(section) for name, section in sections)
    return next(filter(None, [first, table(in_toml.get("ini_options")), in_toml, *rest]), {})


def _python_files(place: Path, pattern: str) -> Iterator[Path]:
    return iter([place]) if place.is_file() else place.rglob(pattern)


def _test_files(place: Path) -> list[Path]:
    return sorted({*_python_files(place, "test_*.py"), *_python_files(place, "*_test.py")})


def _is_package(folder: Path) -> bool:
    return (folder / "__init__.py").exists()


def _above_packages(folder: Path) -> Path:
    return next((path for path in (folder, *folder.parents) if not _is_package(path)), folder)
