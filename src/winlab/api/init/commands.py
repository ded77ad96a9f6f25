"""The commands that a project gives other tools, as lists of words that cmd can run."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from subprocess import list2cmdline

from winlab.api.init.metadata import Metadata

_PROJECT = re.compile(
    r"(?:\{(?:project|package|toxinidir|tox_root)\}"
    r"|\$\{\{ *github\.workspace *\}\}|\$\{?GITHUB_WORKSPACE\}?)([/\\]?)"
)
_PYTHON = re.compile(r"\{env_?python\}|\{python\}|(?<![\w./-])(?:python3|py -3)(?![\w.])")
_LAUNCHERS = re.compile(
    r"^(?:(?:uv|poetry|pdm|pipenv) run(?: --(?:with|group|extra|python) \S+| -\S+)* |xvfb-run |call )"
)
_COVERAGE = re.compile(
    r"^(?:python -m )?coverage run(?: --(?:source|rcfile|context|include) \S+| -(?!m )\S+)*"
)
_UNKNOWN = re.compile(r"\$[\w({]|\{[\w\[][^{} ]*\}|%\w+%|`")
_VARIABLE = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_FILE = re.compile(r"[\w./\\-]+\.(?:py|txt|toml|cfg|ini|bat|cmd|ps1|sh)")


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    env: Mapping[str, str] = field(default_factory=dict)
    cwd: str = ""

    def __str__(self) -> str:
        def quoted(word: str) -> str:
            plain = list2cmdline([word]).replace("%", "%%")
            return f'"{plain}"' if re.search(r"[&|<>^();']", plain) and plain[0] != '"' else plain

        return " ".join(map(quoted, self.words))

    def after(self, program: str) -> tuple[str, ...] | None:
        """The arguments, if it runs `program` or `python -m program`."""
        if self.words[0] == program:
            return self.words[1:]
        found = re.match(rf"python(?: -[XW] \S+| -[^m]\S*)* -\w*m ?{program}( |$)", " ".join(self.words))
        return self.words[len(found[0].split()) :] if found else None


@dataclass(frozen=True)
class TestSettings:
    """How one of a project's files says to test it."""

    source: str
    commands: tuple[Command, ...] = ()
    requirements: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()  # for the comment on what is left out


def read_commands(lines: Iterable[str], source: str, metadata: Metadata | None) -> Iterator[Command]:
    """Without `metadata`, nothing is said of a line that is left out."""
    env: dict[str, str] = {}
    cwd = ""
    for line in re.sub(r"[\\^`]\n\s*", " ", "\n".join(lines)).splitlines():
        parts = _split(line)
        if parts is None and metadata:
            metadata.leave_out(
                f"{source} `{line.strip()}`", "it needs another shell, or another tool's variables"
            )
        for words in parts or ():
            lasting = words[0] in ("set", "export")
            words, own = words[lasting:], {}
            while words and (variable := _VARIABLE.fullmatch(words[0])):
                words, own[variable[1]] = words[1:], variable[2]
            if lasting or not words:
                env |= own
            elif words[0] in ("cd", "pushd"):
                cwd = words[-1].removeprefix("./").strip(".")
            else:
                yield Command(tuple(words), env | own, cwd)


def _split(line: str) -> list[list[str]] | None:
    """The words of each command between `&&`."""
    line = _PYTHON.sub("python", _PROJECT.sub(lambda found: "./" if found[1] else ".", line))
    if line.lstrip().startswith("#"):
        return []
    if _UNKNOWN.search(line):
        return None
    lexer = shlex.shlex(line, posix=True, punctuation_chars="&|;")
    lexer.whitespace_split, lexer.escape, lexer.commenters = True, "", ""
    parts: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word == "&&":
                parts.append([])
            elif re.fullmatch(r"[&|;]+|\d?[<>].*|if|for|then|fi|done", word) or '"' in word:
                return None
            else:
                parts[-1].append(word)
    except ValueError:  # an open quote
        return None
    return [_unwrapped(words) for words in parts if words]


def _unwrapped(words: list[str]) -> list[str]:
    """Without what only chooses an environment or measures coverage."""
    if found := _LAUNCHERS.match(" ".join(words)):
        words = words[len(found[0].split()) :] or words
    if found := _COVERAGE.match(" ".join(words)):
        words = ["python", *words[len(found[0].split()) :]]
    return ["pytest", *words[1:]] if words[0] == "py.test" else words


def missing_file(command: Command, metadata: Metadata) -> str | None:
    """Its folder, or a script or a list of requirements that it names, if the project lacks that."""
    if not metadata.has(command.cwd):
        return command.cwd
    named = (word for word in command.words if _FILE.fullmatch(word))
    return next((word for word in named if not metadata.has(f"{command.cwd or '.'}/{word}")), None)


def pip_lines(arguments: Iterable[str]) -> Iterator[str]:
    """The arguments of `pip install`, as lines of a requirements file."""
    words = iter(arguments)
    for word in words:
        if word in ("-r", "-c", "--requirement", "--constraint", "--group"):
            yield f"{word} {next(words, '')}"
        elif word in (
            "-i",
            "-f",
            "--index-url",
            "--extra-index-url",
            "--find-links",
            "--only-binary",
            "--no-binary",
        ):
            next(words, "")
        elif word.startswith("-r") or not word.startswith("-"):
            yield word


def installed_by(command: Command) -> list[str] | None:
    """What it installs, if it is `pip install`."""
    arguments = command.words[2:] if command.words[:2] == ("uv", "pip") else command.after("pip")
    return list(pip_lines(arguments[1:])) if arguments and arguments[0] == "install" else None


def expand_braces(pattern: str) -> list[str]:
    """`py{310,311}` and `cp3{10..13}`, as cibuildwheel and tox read them."""

    def expand(text: str) -> Iterator[str]:
        if not (found := re.search(r"\{([^{}]*)\}", text)):
            yield text
            return
        span = re.fullmatch(r"(\d{1,3})(?:\.\.|-)(\d{1,3})", found[1])
        for choice in range(int(span[1]), int(span[2]) + 1) if span else found[1].split(","):
            yield from expand(text[: found.start()] + str(choice).strip() + text[found.end() :])

    return list(islice(expand(pattern), 1000)) if pattern.count("{") < 100 else []
