"""Finding installed Pythons through a real registry, Wine's."""

import pytest

from tests.standins.toolchains import lay_out_python
from winlab.images.installed import take_inventory

MACHINE, USER = r"HKLM\SOFTWARE\Python", r"HKCU\SOFTWARE\Python"
KEYS = {
    r"C:\standin\for all": rf"{MACHINE}\PythonCore\3.12",
    r"C:\standin\32 bits": r"HKLM\SOFTWARE\WOW6432Node\Python\PythonCore\3.12-32",
    r"C:\standin\für mich": rf"{USER}\PythonCore\3.12",
    r"C:\standin\conda": rf"{USER}\ContinuumAnalytics\Anaconda312-64",
    r"C:\standin\uv": rf"{USER}\Astral\CPython3.12.4",
    r"C:\standin\removed": rf"{MACHINE}\PythonCore\3.9",
}


@pytest.fixture
def found(host, machine):
    for folder in list(KEYS)[:-1]:
        lay_out_python(host.windows, folder, "3.12.4", "x86" if "32" in folder else "x64")
    for package in ("python", "conda"):
        host.windows.write(rf"C:\standin\conda\conda-meta\{package}-1.0-0.json", "{}")
    for name in ("python_d.exe", r"libs\python312_d.lib"):
        host.windows.write(rf"C:\standin\for all\{name}", "")
    paths = {rf"{key}\InstallPath": f"{folder}\\" for folder, key in KEYS.items()}
    with host.registered(paths | {rf"{MACHINE}\PythonCore\3.8\Help": "", rf"{MACHINE}\PyLauncher": ""}):
        return take_inventory(machine).pythons


def test_each_registered_python_is_found_but_another_companys_is_not_called_python_orgs(found):
    assert {one.folder: (one.vendor, one.version, one.arch, one.debug) for one in found} == {
        r"C:\standin\for all": ("python.org", "3.12.4", "x64", True),
        r"C:\standin\32 bits": ("python.org", "3.12.4", "x86", False),
        r"C:\standin\für mich": ("python.org", "3.12.4", "x64", False),
        r"C:\standin\conda": ("miniconda", "3.12.4", "x64", False),
    }
