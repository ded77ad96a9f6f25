"""The catalog's installers, as the agent is told of them."""

from winlab.catalog.entries import Installer
from winlab.guest.install.actions import Download


def download(installer: Installer) -> Download:
    return Download(installer.url, installer.sha256, installer.signer)
