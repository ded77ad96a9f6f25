"""Writes the first matrix, and the schema that it names."""

import json
import os
import re
import textwrap
from contextlib import suppress
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from winlab.api.init.commands import Command
from winlab.api.init.project import Project, detect_project
from winlab.api.schemas import schema_of
from winlab.catalog.load import load_catalog
from winlab.diagnosis.compiler_errors import NOTHING_COMPILED
from winlab.errors import InputError, Place

SCHEMA_FILE = "matrix.schema.json"
TOOLSET = "llvm-19"


def write_matrix(folder: Path) -> tuple[Path, Project]:
    path = folder / "matrix.yml"
    try:
        if os.path.lexists(path):
            raise InputError("this file exists already", "Edit it, or move it away first.", Place(str(path)))
        if not folder.is_dir():
            raise InputError("there is no such folder", "Name the project's folder.", Place(str(folder)))
        project = detect_project(folder, load_catalog())
        _create(path, _matrix_text(project, folder.resolve().name))
        with suppress(FileExistsError):
            _create(folder / SCHEMA_FILE, json.dumps(schema_of("matrix")) + "\n")
    except OSError as error:
        place = Place(str(error.filename or path))
        raise InputError(str(error.strerror), "Check the permissions and the free space.", place) from None
    return path, project


def _create(path: Path, text: str) -> None:
    with path.open("x", encoding="utf-8") as file:
        file.write(text)


def _matrix_text(project: Project, folder_name: str) -> str:
    jinja = Environment(
        loader=PackageLoader(__package__, ""),
        variable_start_string="<<",  # {{ belongs to the matrix
        variable_end_string=">>",
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=StrictUndefined,
    )
    jinja.filters["yaml"] = _scalar
    jinja.filters["command_line"] = lambda words: str(Command(tuple(words)))
    jinja.filters["comment"] = _comment
    name = re.sub(r"[^\w.+-]+", "-", folder_name).strip("-") or "project"
    template = jinja.get_template("matrix.yml.j2")
    return template.render(
        project=project, name=name, toolset=TOOLSET, schema=SCHEMA_FILE, nothing_compiled=NOTHING_COMPILED
    )


def _scalar(value: object) -> str:
    """Quoted only if it must be."""
    text = str(value).replace("${{", "${{ '${{' }}")
    if re.fullmatch(r"(?!null$)\w([\w ./=+-]*[\w./])?", text, re.IGNORECASE):
        return text
    return "'" + text.replace("'", "''") + "'" if text.isprintable() else json.dumps(text)


def _comment(text: str) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return textwrap.fill(
        f"{printable}.", 110, initial_indent="# - ", subsequent_indent="#   ", break_long_words=False
    )
