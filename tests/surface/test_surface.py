"""Nothing public is taken away. Lines are added to released.txt, and never changed."""

import pytest

from tests.surface.names import released, surface
from tests.surface.outputs import outputs


@pytest.fixture(scope="module")
def documents():
    return outputs()


@pytest.fixture(scope="module")
def present(documents):
    return surface(documents)


def test_all_that_was_released_is_still_there(present):
    assert sorted(released() - present) == []


def test_all_that_is_there_is_recorded(present):
    assert sorted(present - released()) == [], "If it is here to stay: python -m tests.surface.names"


def test_each_command_that_prints_json_says_its_format(documents, present):
    commands = {
        line[len("command winlab ") : -len(" --json")] for line in present if line.endswith(" --json")
    }
    assert commands - documents.keys() == {"run", "sweep", "bisect", "plan"}  # these print their records
    assert {document["format"] for document in documents.values()} == {1}
    records = ("run.json", "sweep.json", "bisect.json", "bundle.json", "resume.json", "plan")
    assert {f"json {name}: .format" for name in records} <= present
