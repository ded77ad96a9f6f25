import json
import shutil

import pytest

from scripts.refresh_catalog import refresh
from tests.standins.vendor_site import vendor_site
from winlab.catalog.load import DATA, load_catalog, read_catalog

HASH = "ab" * 32


@pytest.fixture
def refreshed(tmp_path, monkeypatch):
    def run(table, files):
        folder = shutil.copytree(DATA, tmp_path / "data")
        with vendor_site() as site:
            site.files = files
            (tmp_path / "mirrors.toml").write_text(site.mirrors)
            monkeypatch.setenv("WINLAB_CATALOG", str(tmp_path / "mirrors.toml"))
            refresh(folder, table)
        monkeypatch.setattr("winlab.catalog.load.DATA", folder)
        return read_catalog(sorted(folder.glob("*.toml")))

    return run


def conda_index(*names):
    cells = "<td>90M</td>\n<td>2027-01-01 10:00:00</td>\n"
    return "".join(
        f'<tr>\n<td><a href="{name}">{name}</a></td>\n{cells}<td>{HASH}</td>\n</tr>' for name in names
    )


def test_only_python_releases_with_debug_binaries_are_added(refreshed):
    ftp = "https://www.python.org/ftp/python/"
    index = "".join(f'<a href="{v}/">{v}/</a>' for v in ("3.4.4", "3.12.11", "3.99.0"))
    catalog = refreshed("python_org", {ftp: index, f"{ftp}3.99.0/amd64/core_d.msi": ""})
    assert catalog.python_org["3.99"].releases == ("3.99.0",)
    assert catalog.python_org["3.12"].releases[-1] == "3.12.10"


def test_the_newest_miniconda_of_each_python_comes_with_its_published_hash(refreshed):
    names = [f"Miniconda3-py312_{release}-Windows-x86_64.exe" for release in ("30.9.1-0", "30.11.1-0")]
    entry = refreshed("miniconda", {"https://repo.anaconda.com/miniconda/": conda_index(*names)}).miniconda[
        "3.12"
    ]
    assert (entry.url.rpartition("/")[2], entry.sha256) == (names[1], HASH)


def test_a_new_anaconda_is_reported_and_not_guessed_at(refreshed, capsys):
    index = conda_index("Anaconda3-2031.01-0-Windows-x86_64.exe")
    assert (
        refreshed("anaconda", {"https://repo.anaconda.com/archive/": index}).anaconda
        == load_catalog().anaconda
    )
    assert "add Anaconda3-2031.01-0" in capsys.readouterr().out


def test_a_cuda_release_is_added_but_a_new_version_needs_its_facts(refreshed, capsys):
    links = "".join(
        f"'https://n.example/{v}/local_installers/cuda_{v}_windows.exe'\n" for v in ("13.2.9", "19.0.0")
    )
    url = "https://raw.githubusercontent.com/Jimver/cuda-toolkit/master/src/links/windows-links.ts"
    assert refreshed("cuda_installer", {url: links}).cuda("13.2.9") == "13.2.9"
    assert "add 19.0" in capsys.readouterr().out


def test_the_newest_cudnn_is_added_for_each_cuda(refreshed):
    redist = "https://developer.download.nvidia.com/compute/cudnn/redist/"
    archives = {"cuda13": {"relative_path": "cudnn/a.zip", "sha256": HASH}}
    files = {
        redist: "redistrib_9.9.0.json redistrib_9.99.0.json",
        f"{redist}redistrib_9.99.0.json": json.dumps(
            {"cudnn": {"version": "9.99.0.1", "windows-x86_64": archives}}
        ),
    }
    assert refreshed("cudnn", files).cudnn["9.99.0.1-cuda13"].url == f"{redist}cudnn/a.zip"


def test_component_ids_are_held_to_the_installers_manifest(refreshed, capsys):
    channel = json.dumps(
        {"channelItems": [{"type": "Manifest", "payloads": [{"url": "https://m.example/m"}]}]}
    )
    files = {f"https://aka.ms/vs/{major}/release/channel": channel for major in (15, 16, 17)}
    files["https://aka.ms/vs/18/stable/channel"] = channel
    files["https://m.example/m"] = json.dumps(
        {"packages": [{"id": "Microsoft.VisualStudio.Component.VC.14.41.17.11.x86.x64"}]}
    )
    assert refreshed("msvc", files).msvc == load_catalog().msvc
    said = capsys.readouterr().out
    assert "2022 no longer offers VC.14.42.17.12.x86.x64" in said
    assert "VC.14.41" not in said
