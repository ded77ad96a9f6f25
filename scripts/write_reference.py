"""Writes the pages of docs/reference/ that come from the code: python scripts/write_reference.py"""

import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from winlab.api.schemas import lab_models
from winlab.cli.main import build_app
from winlab.diagnosis.causes import CAUSES
from winlab.spec.fields import Model, read_duration, read_size
from winlab.spec.matrix_keys import MatrixKeys
from winlab.spec.schema import descriptions

FOLDER = Path(__file__).parents[1] / "docs" / "reference"
NOTICE = "<!-- scripts/write_reference.py writes this page from the code. -->"


def pages() -> dict[str, str]:
    parts = {
        "commands.md": _commands(),
        "matrix-keys.md": _matrix_keys(),
        "lab-keys.md": _lab_keys(),
        "causes.md": _causes(),
    }
    return {name: "\n\n".join([NOTICE, *paragraphs]) + "\n" for name, paragraphs in parts.items()}


def _commands() -> Iterator[str]:
    yield "# Commands"
    yield (
        "Each command also takes `--help`. `winlab --version` prints the version, and\n"
        "`winlab --install-completion` sets up your shell's completion.\n"
        "[Running a matrix](../running.md#statuses) lists the exit statuses."
    )
    program: Any = typer.main.get_command(build_app())
    for name, command in sorted(program.commands.items()):
        yield from _command(f"winlab {name}", command, "##")


def _command(name: str, command: Any, level: str) -> Iterator[str]:
    yield f"{level} {name}"
    about, *examples = re.split(r"\s*\x08?\s*Examples?:\s*", inspect.cleandoc(command.help or ""))
    yield about.replace("\b\n", "")
    for lines in examples:
        yield "\n".join(["```text", *map(str.strip, lines.splitlines()), "```"])
    if hasattr(command, "commands"):
        for word, inner in command.commands.items():
            yield from _command(f"{name} {word}", inner, f"{level}#")
    elif items := [_parameter(each) for each in command.params if not getattr(each, "hidden", False)]:
        yield "\n".join(items)


def _parameter(parameter: Any) -> str:
    kind = parameter.type_descriptor.annotation
    choices = "|".join(
        choice for part in _parts(kind) if get_origin(part) is Literal for choice in get_args(part)
    )
    value = parameter.metavar or choices or ("N" if int in _parts(kind) else parameter.name.upper())
    if parameter.param_type_name == "argument":
        return _item(f"`{value}`" + ("" if parameter.required else " (optional)"), parameter.help or "")
    flags = ", ".join([*parameter.opts, *parameter.secondary_opts])
    default = None if parameter.is_flag else parameter.default
    said = f"{parameter.help or ''} Default: `{default}`." if default else parameter.help or ""
    return _item(f"`{flags}`" if parameter.is_flag else f"`{flags} {value}`", said)


def _matrix_keys() -> Iterator[str]:
    yield "# Matrix keys"
    yield "[The matrix file](../matrix.md) explains the file and its axes. It may also say `format: 1`."
    yield from _keys(MatrixKeys, "", "##")


def _lab_keys() -> Iterator[str]:
    yield "# Lab keys"
    yield "A lab file's `kind` decides which keys it takes. [Labs](../labs.md) helps you choose one."
    for kind, model in sorted(lab_models().items()):
        yield f"## {kind}"
        yield inspect.cleandoc(model.__doc__ or "")
        yield from _keys(model, "", "###")


def _keys(model: type[Model], path: str, level: str) -> Iterator[str]:
    model.model_rebuild()
    fields = {field.alias or name: field for name, field in model.model_fields.items() if name != "kind"}
    described = descriptions(model)
    yield "\n".join(
        _item(
            f"`{key}`" + (" (required)" if field.is_required() else ""), _about(field, described.get(key, ""))
        )
        for key, field in fields.items()
    )
    for key, field in fields.items():
        for inner in _parts(field.annotation):
            if isinstance(inner, type) and issubclass(inner, Model):
                yield f"{level} Under `{path}{key}`"
                yield from _keys(inner, f"{path}{key}.", level)


def _about(field: FieldInfo, description: str) -> str:
    said = [" ".join(description.split())]
    if get_origin(field.annotation) is Literal:
        said.append(f"One of {', '.join(f'`{choice}`' for choice in get_args(field.annotation))}.")
    if isinstance(field.default, str | int | float):
        said.append(f"Default: `{_as_written(field)}`.")
    return " ".join(said)


def _as_written(field: FieldInfo) -> str:
    readers = {getattr(each, "func", None) for each in field.metadata}
    units: dict[str, int] = {}
    if read_duration in readers:
        units = {"h": 3600, "m": 60, "s": 1}
    elif read_size in readers:
        units = {"GiB": 2**30, "GB": 10**9, "B": 1}
    whole = (f"{field.default // size:.0f}{unit}" for unit, size in units.items() if not field.default % size)
    return next(whole, str(field.default).lower() if isinstance(field.default, bool) else str(field.default))


def _parts(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from _parts(argument)


def _causes() -> Iterator[str]:
    yield "# Causes"
    yield (
        "`diagnose`, `inspect` and a run's results use these ids, and a matrix's `expect` takes them.\n"
        "[Diagnosing](../causes.md) explains how one is chosen, and how to add your own."
    )
    yield "\n".join(_item(f"`{cause}`", f"{meaning}.") for cause, meaning in sorted(CAUSES.items()))


def _item(name: str, text: str) -> str:
    line = f"- {name}: {text.strip()}" if text.strip() else f"- {name}"
    return textwrap.fill(line, 120, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)


if __name__ == "__main__":
    for name, text in pages().items():
        (FOLDER / name).write_text(text, encoding="utf-8")
