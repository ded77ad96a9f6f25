"""Reads a stored JSON document, unless a newer winlab wrote it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from winlab.errors import InputError, Place
from winlab.results.records import Record

R = TypeVar("R", bound=Record)


def read_record(model: type[R], file: Path, kind: str) -> R:
    """The record, with `folder` set to where it lies now."""
    with readable(file, kind):
        document = json.loads(file.read_bytes())
        refuse_newer(document["format"], model.model_fields["format"].default, kind, Place(str(file)))
        return model.model_validate(document | {"folder": str(file.parent.absolute())})


def refuse_newer(written: int, known: int, kind: str, place: Place) -> None:
    if written > known:
        raise InputError(f"a newer winlab wrote this {kind}", "Upgrade winlab.", place)


@contextmanager
def readable(file: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, LookupError, TypeError):
        fix = f"Name a {kind}'s folder."
        raise InputError(f"this is not a readable {kind}", fix, Place(str(file))) from None
