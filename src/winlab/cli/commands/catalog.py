"""`winlab catalog`."""

from typing import Annotated

import typer

from winlab.cli.options import AsJson
from winlab.cli.output import print_json


def command(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="WORD", help="List only what has all of these words.")
    ] = None,
    sources: Annotated[bool, typer.Option("--sources", help="Also print each fact and its source.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the toolsets, CUDAs, Pythons, SDKs and tools that winlab knows.

    Example: winlab catalog cuda 12
    """
    from winlab.catalog.listing import search
    from winlab.catalog.load import load_catalog

    items = search(load_catalog(), words or [])
    if as_json:
        print_json({"entries": items})
        return
    width = max(len(item.name) for item in items)
    for item in items:
        print(f"{item.kind:<7}  {item.name:<{width}}  {item.summary}")
        for fact, value in item.facts.items() if sources else ():
            doubt = "unconfirmed; " if fact in item.unconfirmed else ""
            print(f"    {fact} = {value}\n        {doubt}{item.sources[fact]}")
