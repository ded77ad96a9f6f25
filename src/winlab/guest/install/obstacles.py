"""What is in an installer's way. winlab removes what it put there, and nothing else."""

import os

from .. import registry
from ..disk import area, read_json, remove, write_json
from ..inventory_pythons import registrations
from ..operations import RefusedError
from .actions import PYTHONS


def clear(folder: str) -> None:
    """conda's installers refuse a folder that is not empty, such as one that they have left half done."""
    folder = os.path.expandvars(folder)
    note = os.path.join(area("installed"), f"{os.path.basename(folder)}.json")
    if os.path.isdir(folder) and os.listdir(folder) and read_json(note) != folder:
        raise RefusedError(f"{folder} holds files that winlab did not install; move them away")
    write_json(note, folder)
    remove(folder)


def spare_users_python(tag: str) -> None:
    """python.org's installer ignores TargetDir where its version is installed, and changes that one."""
    own = os.path.expandvars(PYTHONS).lower() + "\\"
    for hive, key, folder in registrations():
        by_installer = "InstalledFeatures" in registry.children(key, hive)
        if by_installer and key.endswith(rf"\PythonCore\{tag}") and not folder.lower().startswith(own):
            raise RefusedError(
                f"the installer would change the Python {tag} in {folder}, which cells can use as it is; "
                "uninstall that, or take this Python out of the recipe"
            )
