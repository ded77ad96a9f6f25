"""What of a source may reach strangers. Every secret here is made up."""

import pytest

from tests.running import write_project
from tests.standins.histories import git
from winlab.machine.publishing import Publishable
from winlab.planning.cell import Folder
from winlab.runner.source.snapshots import Sources
from winlab.spec.passwords import secrets_in

pytestmark = pytest.mark.usefixtures("empty_home")

KEY = "-----BEGIN OPENSSH PRIVATE" + " KEY-----\nMADEUP\n"
LAB = 'kind: hosts\nhosts:\n  - {url: "https://host", user: ci, password: MADEUP, slots: 2}\n'
PRIVATE = {
    **dict.fromkeys([".env", "app/.env.local", ".pypirc", ".git-credentials", "_netrc"], "MADEUP"),
    **dict.fromkeys([".aws/credentials", "sign.pfx", "terraform.tfstate", "ID_RSA"], "MADEUP"),
    **dict.fromkeys([".env~", "kaggle.json"], "MADEUP"),
    "client_secret_1.json": '{"web": {"client_secret": "MADEUP-MADEUP-MADEUP"}}',
    "notes.txt": "token: ghp_" + "MADEUP" * 6,
    "deploy": KEY,
    "from-powershell.txt": KEY.encode("utf-16"),
    "account.json": f'{{"private_key": {KEY!r}}}',
    "pip.conf": "index-url = https://me:MADEUP@host",
    "lab.yml": LAB,
}
HARMLESS = {
    ".env.example": "TOKEN=",
    "pip.ini": "index-url = https://host",
    "id_rsa.pub": "ssh-rsa AAAA",
    "secrets.py": f'HEADER = "{KEY.splitlines()[0]}"\nFOOTER = 1',
    "other.yml": LAB.replace("MADEUP", '"${env:PASSWORD}"'),
    "urls.txt": "http://user:example1@example.org",
}
FIXTURES = {"tests/key.pem": KEY, "tests/.env": "A=1", "tests/db.txt": "db://postgres:postgres@db token"}


def published(source, secrets=()):
    found = Publishable(Sources().snapshot(source).tree, secrets)
    return {name: b"".join(found.blocks(name)).decode("latin-1") for name in found.names}, found.left_out


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "project"
    write_project(folder, "", FIXTURES)
    git(folder, "init", "-q")
    git(folder, "add", "-A")
    return folder


def test_untracked_credentials_stay_behind_and_tracked_fixtures_keep_their_bytes(project):
    write_project(project, "", PRIVATE | HARMLESS)
    files, left_out = published(Folder(project), {"token", *secrets_in(FIXTURES["tests/db.txt"])})
    assert files == {"matrix.yml": "", **HARMLESS, **FIXTURES}
    assert left_out.keys() == PRIVATE.keys()


def test_an_untracked_list_of_packages_loses_only_its_passwords(project):
    write_project(project, "", {"requirements-private.txt": "--index-url https://me:MADEUP12@host\nsix"})
    assert (
        published(Folder(project))[0]["requirements-private.txt"]
        == "--index-url https://me:********@host\nsix"
    )


def test_a_copy_of_msvc_in_the_source_stays_behind(project):
    write_project(project, "", {"vs/VC/Tools/MSVC/14.29/bin/cl.exe": "", "vs/Windows Kits/10/Lib/um.lib": ""})
    assert set(published(Folder(project))[1]) == {"vs/VC/Tools/MSVC", "vs/Windows Kits/10"}


def test_a_tracked_placeholder_that_has_been_filled_in_stays_behind(project):
    (project / "tests/.env").write_text("A=MADEUP")
    assert list(published(Folder(project))[1]) == ["tests/.env"]


def test_no_link_brings_what_lies_outside_or_is_private_not_even_through_a_second_snapshot(project, tmp_path):
    write_project(tmp_path / "outside", "MADEUP", {"deep/notes": "MADEUP"})
    (project / ".env").write_text("MADEUP")
    links = {
        "data": "../outside",
        "notes": "../outside/deep/notes",
        "settings": ".env",
        "key": "tests/key.pem",
    }
    for name, target in links.items():
        (project / name).symlink_to(target)
    git(project, "add", *links)
    stored = Sources().snapshot(Folder(project)).tree.files
    for source in (Folder(project), Folder(stored, ignored=True)):
        files, left_out = published(source)
        assert (set(left_out), files["key"]) == ({"data", "notes", "settings", ".env"}, KEY)


def test_a_tracked_matrix_or_lab_file_loses_its_passwords_and_so_does_gits_config(project):
    write_project(project, "env: {A: db://me:word@db}\nsteps: []", {"lab.yml": LAB})
    git(project, "add", "-A")
    git(project, "remote", "add", "origin", "https://me:MADEUP@host/x.git")
    files, _ = published(Folder(project, dot_git=True, ignored=True))
    assert files["matrix.yml"] == "env: {A: db://me:***@db}\nsteps: []"
    assert files["lab.yml"] == LAB.replace("MADEUP", '"***"')
    assert "url = https://host/x.git" in files[".git/config"]
