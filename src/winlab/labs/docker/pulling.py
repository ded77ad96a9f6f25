"""Follows what the engine says while it pulls an image."""

import json
from collections.abc import Iterable
from contextlib import ExitStack

from winlab.errors import LabError
from winlab.waits import Wait


def follow_pull(image: str, lines: Iterable[bytes]) -> None:
    """Each layer is one wait while it downloads, and another while it is extracted."""
    with ExitStack() as everything:
        layers: dict[str, tuple[Wait, ExitStack]] = {}
        for line in lines:
            said = json.loads(line.strip() or "{}")
            # Once a pull has begun, its failure is only a line of the progress.
            if error := said.get("errorDetail", {}).get("message") or said.get("error"):
                raise LabError(
                    f"could not pull {image}: {error}",
                    "An image may not be newer than its host. Set the matrix's `os` to the host's Windows.",
                )
            layer, detail = said.get("id", ""), said.get("progressDetail") or {}
            what = f"{said.get('status')} the layer {layer}"
            if layer in layers and layers[layer][0].what != what:
                layers.pop(layer)[1].close()
            if detail.get("total", 0) > 0:
                if layer not in layers:
                    own = everything.enter_context(ExitStack())
                    layers[layer] = own.enter_context(Wait(what, total=detail["total"])), own
                wait = layers[layer][0]
                wait.advance(detail.get("current", 0) - wait.done)
