"""Files that a reader sees whole or not at all."""

import secrets
from pathlib import Path

from winlab.store.files import move


def write_atomically(path: Path, content: str | bytes) -> None:
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        move(draft, path)
    finally:
        draft.unlink(missing_ok=True)
