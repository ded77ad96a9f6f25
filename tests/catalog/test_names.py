import pytest

from winlab.catalog.load import load_catalog
from winlab.catalog.names import Python, Toolset
from winlab.errors import InputError

catalog = load_catalog()


def test_every_toolset_from_14_11_to_14_52_is_known():
    wanted = [f"14.{minor}" for minor in (*range(11, 17), *range(20, 45), *range(50, 53))]
    assert list(catalog.msvc) == wanted
    assert [msvc.msc_ver for msvc in catalog.msvc.values()] == [1900 + int(name[3:]) for name in wanted]


def test_a_visual_studio_stands_for_its_last_toolset():
    assert catalog.toolset("vs2019") == Toolset("vs2019", "msvc", "14.29", "2019")
    assert catalog.toolset("msvc-14.38") == Toolset("msvc-14.38", "msvc", "14.38", "2022")


def test_every_cuda_version_has_an_installer():
    assert {".".join(name.split(".")[:2]) for name in catalog.cuda_installer} == set(catalog.cuda_version)


@pytest.mark.parametrize(
    "python",
    [
        Python("3.10", "conda-forge", "3.10"),
        Python("3.10.4", "conda-forge", "3.10.4"),
        Python("latest", "conda-forge", "latest"),
        Python("anaconda-3.7", "anaconda", "3.7"),
        Python("python.org-3.12-debug", "python.org", "3.12", debug=True),
    ],
    ids=lambda python: python.name,
)
def test_a_python_name_gives_vendor_version_and_build(python):
    assert catalog.python(python.name) == python


@pytest.mark.parametrize(
    ("kind", "name", "nearest"),
    [
        ("toolset", "vs2091", "vs2019"),
        ("python", "3.1", "3.10"),
        ("python", "3.99", catalog.series("python", "3.11")[-1]),
        ("python", "anacnda-3.8", "anaconda-3.8"),
        ("python", "python.org-3.12.11-debug", "python.org-3.12.10-debug"),
        ("cuda", "12.7", "12.6"),
        ("cuda", "12.4.7", "12.4.1"),
        ("cuda", "8.0", "9.0"),
        ("sdk", "10.0.22622", "10.0.22621"),
        ("tool", "cmak", "cmake"),
    ],
)
def test_an_unknown_name_is_bad_input_with_the_nearest_known_one(kind, name, nearest):
    with pytest.raises(InputError) as caught:
        getattr(catalog, kind)(name)
    assert f'Did you mean "{nearest}"?' in caught.value.fix


@pytest.mark.parametrize("kind", ["toolset", "python", "cuda", "sdk", "os", "tool"])
@pytest.mark.parametrize("name", ["", ".", "３.１１", "3." + "9" * 5000, "latest-latest"], ids=range(5))
def test_nonsense_is_bad_input(kind, name):
    with pytest.raises(InputError):
        getattr(catalog, kind)(name)


def test_a_series_is_one_family_in_order_of_version():
    assert catalog.series("python", "3.8")[:5] == ["3.7", "3.8", "3.9", "3.10", "3.11"]
    assert catalog.series("toolset", "vs2019") == ["vs2017", "vs2019", "vs2022", "vs2026"]
    assert catalog.series("cuda", "12.4")[:4] == ["9.0", "9.1", "9.2", "10.0"]
    assert "12.4.0" in catalog.series("cuda", "12.4.1")
