import json
import os

from tests.running import winlab
from winlab.results.bisects import create_bisect_folder
from winlab.results.folder import RunFolder, create_folder
from winlab.store.trees import find_tree, make_tree


def test_only_unused_caches_are_freed_and_runs_only_when_asked(empty_home):
    old, new = (make_tree(name, 1, lambda files: (files / "big").write_bytes(bytes(10**6))) for name in "ab")
    run = create_folder("20200101-000000-aaaa", None)
    (run.path / "run.json").write_text("{}")
    (empty_home / "history.sqlite").write_text("kept")
    with run.held():
        assert "is going on" in winlab("disk", "--free").stderr
    for folder in (old.folder, run.path):
        os.utime(folder, (0, 0))
    report = json.loads(winlab("disk", "--free", "--json").stdout)
    assert (report["freed"] // 10**6, report["uses"][0]["size"] // 10**6) == (1, 1)
    assert (find_tree(old.key), find_tree(new.key), run.path.exists()) == (None, new, True)
    winlab("disk", "--free", "--runs", "--days=0")
    assert (find_tree(new.key), run.path.exists()) == (None, False)
    assert (empty_home / "history.sqlite").read_text() == "kept"


def test_nothing_is_freed_between_the_rounds_of_a_bisect(empty_home, tmp_path):
    folder = create_bisect_folder("hunt", tmp_path / "out", listed=True)
    (folder / "bisect.json").write_text("{}")
    with RunFolder(folder).held():
        assert "the bisect hunt is going on" in winlab("disk", "--free").stderr
