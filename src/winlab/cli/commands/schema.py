"""`winlab schema`."""

import json
from typing import Annotated

import typer


def command(kind: Annotated[str, typer.Argument(metavar="KIND", help="matrix, lab or recipe.")]) -> None:
    """Print the JSON Schema of a kind of file, for an editor.

    Example: winlab schema matrix > matrix.schema.json
    """
    from winlab.api.schemas import schema_of

    print(json.dumps(schema_of(kind), indent=2))
