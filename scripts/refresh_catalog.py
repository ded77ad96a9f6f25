"""Brings the shipped catalog up to date with what the vendors publish. Read the diff before committing it.

    python scripts/refresh_catalog.py [TABLE]...

Downloads follow the catalog's mirrors. A row is one line, so the comments around it stay as they are.
"""

import json
import re
import sys
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

import requests

from winlab.catalog.catalog import Catalog
from winlab.catalog.load import DATA, load_catalog
from winlab.catalog.versions import minor, newest, numbers
from winlab.images.install.microsoft import COMPONENT

PYTHON_ORG = "https://www.python.org/ftp/python/"
MINICONDA = "https://repo.anaconda.com/miniconda/"
ANACONDA = "https://repo.anaconda.com/archive/"
CUDA_LINKS = "https://raw.githubusercontent.com/Jimver/cuda-toolkit/master/src/links/windows-links.ts"
CUDNN = "https://developer.download.nvidia.com/compute/cudnn/redist/"

Rows = Iterator[tuple[str, dict[str, Any]]]  # a row's name, and the fields that it should have


def python_org(catalog: Catalog) -> Rows:
    """Security releases have no installer, so each new release is asked for its debug package."""
    listed = set(re.findall(r'href="(3\.\d+\.\d+)/"', _get(catalog, PYTHON_ORG).text))
    for series in sorted({minor(release) for release in listed}, key=numbers):
        if numbers(series) < numbers(next(iter(catalog.python_org))):
            continue
        known = list(catalog.python_org[series].releases) if series in catalog.python_org else []
        fresh = [
            release
            for release in listed.difference(known)
            if minor(release) == series and _exists(catalog, f"{PYTHON_ORG}{release}/amd64/core_d.msi")
        ]
        if fresh:
            yield series, {"releases": sorted(known + fresh, key=numbers)}


def miniconda(catalog: Catalog) -> Rows:
    hashes = _conda_hashes(catalog, MINICONDA)
    for digits in sorted({found[1] for name in hashes if (found := re.match(r"Miniconda3-py3(\d+)_", name))}):
        name = max((name for name in hashes if name.startswith(f"Miniconda3-py3{digits}_")), key=numbers)
        yield f"3.{digits}", {"url": MINICONDA + name, "sha256": hashes[name]}


def anaconda(catalog: Catalog) -> Rows:
    """An Anaconda's name does not say which Python it holds, so a new one is only reported."""
    hashes = _conda_hashes(catalog, ANACONDA)
    for entry in catalog.anaconda.values():
        if published := hashes.get(entry.url.removeprefix(ANACONDA)):
            yield entry.name, {"sha256": published}
    latest = max((name for name in hashes if name.startswith("Anaconda3-")), key=numbers)
    if all(entry.url != ANACONDA + latest for entry in catalog.anaconda.values()):
        print(f"anaconda: add {latest} ({hashes[latest]}) under the Python version that it holds")


def cuda_installer(catalog: Catalog) -> Rows:
    links = re.findall(
        r"'(https://\S+/local_installers2?/cuda_([\d.]+)_\S+)'", _get(catalog, CUDA_LINKS).text
    )
    for url, release in links:
        if minor(release) in catalog.cuda_version:
            yield release, {"url": url}
        elif numbers(release) > numbers(newest(catalog.cuda_version) or ""):
            print(f"cuda_version: add {minor(release)}, with the range in its host_config.h")


def cudnn(catalog: Catalog) -> Rows:
    release = newest(re.findall(r"redistrib_([\d.]+)\.json", _get(catalog, CUDNN).text))
    package = _get(catalog, f"{CUDNN}redistrib_{release}.json").json()["cudnn"]
    for variant, archive in package["windows-x86_64"].items():
        fields = {"url": CUDNN + archive["relative_path"], "sha256": archive["sha256"]}
        yield f"{package['version']}-{variant}", fields


def msvc(catalog: Catalog) -> Rows:
    """Holds each component id to the manifest that Visual Studio's installer itself reads."""
    for studio in catalog.visual_studio.values():
        items = _get(catalog, urljoin(studio.url, "channel")).json()["channelItems"]
        url = next(item["payloads"][0]["url"] for item in items if item["type"] == "Manifest")
        offered = {package["id"].removeprefix(COMPONENT) for package in _get(catalog, url).json()["packages"]}
        for toolset in (t for t in catalog.msvc.values() if t.visual_studio == studio.name):
            if toolset.component in offered:
                yield toolset.name, {"component": toolset.component}
            else:
                print(f"msvc: Visual Studio {studio.name} no longer offers {toolset.component}")
        for sdk in catalog.windows_sdk.values():
            if studio.name in sdk.visual_studios and sdk.component not in offered:
                print(f"windows_sdk: Visual Studio {studio.name} no longer offers {sdk.component}")


REFRESHERS: dict[str, Callable[[Catalog], Rows]] = {
    refresher.__name__: refresher
    for refresher in (python_org, anaconda, miniconda, cuda_installer, cudnn, msvc)
}


def refresh(folder: Path, table: str) -> None:
    path = next(path for path in folder.glob("*.toml") if table in tomllib.loads(path.read_text()))
    text = path.read_text()
    rows = tomllib.loads(text)[table]
    for name, fields in REFRESHERS[table](load_catalog()):
        row = rows.get(name, {}) | fields
        if doubts := [field for field in row.pop("unconfirmed", []) if field not in fields]:
            row["unconfirmed"] = doubts
        if row != rows.get(name):
            print(f"{table}: {'changed' if name in rows else 'added'} {name}")
            rows[name] = row
    lines = "".join(f'"{name}" = {_inline(rows[name])}\n' for name in sorted(rows, key=numbers))
    path.write_text(re.sub(rf'(?m)^(\[{table}\]\n)(?:".*\n)*', lambda old: old[1] + lines, text))


def _inline(row: dict[str, Any]) -> str:
    return "{ " + ", ".join(f"{key} = {json.dumps(value)}" for key, value in row.items()) + " }"


def _conda_hashes(catalog: Catalog, index: str) -> dict[str, str]:
    row = r'href="([^"]+-Windows-x86_64\.exe)"(?:(?!</tr>).)*?\b([0-9a-f]{64})\b'
    return dict(re.findall(row, _get(catalog, index).text, re.DOTALL))


def _get(catalog: Catalog, url: str) -> requests.Response:
    response = requests.get(catalog.mirrored(url), timeout=120)
    response.raise_for_status()
    return response


def _exists(catalog: Catalog, url: str) -> bool:
    return requests.head(catalog.mirrored(url), timeout=120, allow_redirects=True).ok


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(REFRESHERS):
        sys.exit(f"Unknown table: {', '.join(unknown)}. Choose from: {', '.join(REFRESHERS)}.")
    for chosen in sys.argv[1:] or REFRESHERS:
        refresh(DATA, chosen)
