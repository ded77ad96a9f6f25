"""A matrix file that holds exactly one cell."""

import io
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString

from winlab.planning.cell import Cell, Folder, Repository, Step
from winlab.spec.document import FORMAT
from winlab.spec.matrix import fix_for_unused
from winlab.spec.template import escape


def one_cell_matrix(cell: Cell, name: str, source: Folder | Repository | None = None) -> str:
    """Planning the text gives the cell again. `source` replaces the cell's; its path may be relative.

    The cell stands under `include`, so that it runs even if the catalog knows that it cannot work.
    """
    needs = cell.needs
    axes = {axis: _styled(value) for axis, value in cell.axes.items()}
    machine = {
        "cores": needs.cores,
        "memory": _size(needs.memory),
        "disk": _size(needs.disk),
        "gpu": needs.gpu,
        "long-paths": needs.long_paths,
    }
    # With every ${{ }} filled in, an axis such as `cython` would be taken for a slip.
    when = {axis: value for axis, value in axes.items() if fix_for_unused(axis)}
    document: dict[str, Any] = {
        "format": int(FORMAT),
        "name": _styled(name),
        "source": _escaped(_changed(source or cell.source, {"url": "git"})),
        "matrix": {"include": [axes]} if axes else None,
        "pip": _escaped(needs.pip),
        "conda": _escaped(needs.conda),
        "tools": _escaped(needs.tools),
        "cuda-libraries": _escaped(needs.cuda_libraries),
        "env": _escaped(cell.env),
        "secrets": _escaped(cell.secrets),
        "caches": _escaped(cell.caches),
        "machine": _given(machine),
        "steps": [_step(step, needs.runner) | _given({"when": dict(when)}) for step in cell.steps],
        "artifacts": _escaped(cell.artifacts),
        "expect": cell.expected and [{"cause": cell.expected}],
    }
    yaml, text = YAML(pure=True), io.StringIO()
    yaml.width = 2**30
    yaml.indent(sequence=4, offset=2)
    yaml.dump(_given(document), text)
    return text.getvalue()


def _step(step: Step, runner: str) -> dict[str, Any]:
    keys = _changed(step, {})
    keys.pop("runs-on", None)
    keys.pop("folded", None)
    if step.runs_on != runner:
        keys["runs-on"] = step.runs_on
    if "timeout" in keys:
        keys["timeout"] = f"{step.timeout:.3f}".rstrip("0").removesuffix(".") + "s"
    return dict(_escaped(keys))


def _changed(part: Step | Folder | Repository, renamed: Mapping[str, str]) -> dict[str, Any]:
    """The fields that differ from their defaults, under the keys that a matrix file has for them."""
    return {
        renamed.get(field.name, field.name.replace("_", "-")): value
        for field in fields(part)
        if (value := getattr(part, field.name)) not in (field.default, {})
    }


def _given(keys: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value}


def _size(size: int | None) -> str | None:
    units = {"GB": 10**9, "GiB": 2**30, "MB": 10**6, "B": 1}
    return next((f"{size // one}{unit}" for unit, one in units.items() if size and size % one == 0), None)


def _escaped(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _escaped(each) for key, each in value.items()}
    if isinstance(value, tuple):
        return [_escaped(each) for each in value]
    return value if isinstance(value, bool) else _styled(escape(str(value)))


def _styled(text: str) -> object:
    lines = text.removesuffix("\n").split("\n")
    if not all(line.isprintable() for line in lines) or not lines[0][:1].strip() or not text[0].isascii():
        return DoubleQuotedScalarString(text)
    return LiteralScalarString(text) if "\n" in text else text
