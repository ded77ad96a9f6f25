"""The certificates that the user's own package tools trust."""

import os
from pathlib import Path


def certificate_bundle(*named: object) -> Path | None:
    """The first that is there, of those that a tool's own settings name and those that most tools obey."""
    return first_file(*named, *map(os.environ.get, ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")))


def first_file(*names: object) -> Path | None:
    """A setting may also be absent, or a boolean."""
    paths = (Path(name).expanduser().absolute() for name in names if isinstance(name, str))
    return next(filter(Path.is_file, paths), None)
