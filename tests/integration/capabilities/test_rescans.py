"""What a rescan reports, and what the user said about entries outliving it."""

import shutil
from functools import partial

import pytest
from msgspec.structs import replace

from dshw.capabilities.entry import Marks
from dshw.capabilities.probes import skills
from tests.support.capabilities import connector, inventory, names, skill

MINE = Marks(("收拾桌子",), "Mine.", 3, hidden=True)


def rescan(home, **places):
    return [(change.kind, change.name) for change in inventory(home, **places).scan().changes]


def mark(home, name, marks=MINE, source=""):
    shelf = inventory(home)
    shelf.mark(shelf.named(name, source=source)[0], lambda _: marks)


def marks_in(home):
    return [entry.marks for entry in inventory(home).entries]


def test_a_rescan_reports_changes_once_and_reads_only_what_changed(home, monkeypatch):
    root = home / "skills"
    same, edited, gone, moved = (skill(root, name) for name in ("same", "edited", "gone", "moved"))
    assert rescan(home) == []
    edited.write_text(edited.read_text() + "One more step.")
    shutil.rmtree(gone.parent)
    moved.parent.rename(root / "elsewhere")
    skill(root, "new")
    expected = [("changed", "edited"), ("moved", "moved"), ("added", "new"), ("removed", "gone")]
    assert [(change.kind, change.name) for change in inventory(home).unsaved_changes()] == expected
    read, real = [], skills.read_skill
    monkeypatch.setattr(skills, "read_skill", lambda path: read.append(path.parent.name) or real(path))
    assert rescan(home) == expected
    assert read == ["edited", "elsewhere", "new"]
    same.touch()
    assert rescan(home) == []
    assert len(inventory(home).history()) == 4


def test_two_processes_record_a_change_once(home):
    first, second = inventory(home), inventory(home)
    first.scan(), second.scan()
    skill(home / "skills", "new")
    assert (len(first.scan().changes), len(second.scan().changes), len(first.history())) == (1, 0, 1)


def test_another_project_or_path_is_no_change(home, tmp_path, programs, monkeypatch):
    skill(tmp_path / "a/.dsh/skills", "of-a")
    programs("jq")
    assert rescan(home, project=tmp_path / "a", machine=True) == []
    monkeypatch.setenv("PATH", str(tmp_path))
    assert rescan(home, project=tmp_path / "b", machine=True) == []
    skill(tmp_path / "b/.dsh/skills", "of-b")
    assert rescan(home, project=tmp_path / "b") == [("added", "of-b")]


def test_removing_one_of_two_namesakes_is_reported_and_its_marks_stay_its_own(home):
    top, nested = skill(home / "skills", "twin"), skill(home / "skills", "kit/skills/twin")
    mark(home, "twin", source="kit")
    nested.unlink()
    (change,) = inventory(home).scan().changes
    assert (change.kind, change.source) == ("removed", str(nested))
    assert [(entry.source, entry.marks) for entry in inventory(home).entries] == [(str(top), Marks())]
    skill(home / "skills", "kit/skills/twin")
    assert marks_in(home) == [Marks(), MINE]


@pytest.mark.parametrize("scan_between", [False, True])
def test_marks_follow_a_moved_source(home, tmp_path, scan_between):
    folder = skill(home / "skills", "tidy").parent
    mark(home, "tidy")
    folder.rename(tmp_path / "aside")
    if scan_between:
        assert marks_in(home) == []
    (tmp_path / "aside").rename(home / "skills/renamed")
    assert marks_in(home) == [MINE]


def test_marks_follow_a_whole_home_that_has_moved(home, tmp_path):
    skill(home / "skills", "twin"), skill(home / "skills", "kit/skills/twin")
    mark(home, "twin", Marks(note="top"))
    mark(home, "twin", Marks(note="nested"), source="kit")
    assert [marks.note for marks in marks_in(home.rename(tmp_path / "new-home"))] == ["top", "nested"]


def test_bundled_aliases_are_only_added_to_the_users(home):
    connector(home, {"k": {"name": "AKShare"}})
    mark(home, "akshare", Marks(("我的行情", "A股")))
    connector(home, {"k": {"name": "AKShare", "updatedAt": 2}})
    assert rescan(home) == [("changed", "AKShare")]
    assert marks_in(home)[0].aliases == ("我的行情", "A股", "沪深", "股市", "股票行情")


def test_each_mark_acts_on_the_search(home):
    for name in ("alpha", "beta", "gamma"):
        skill(home / "skills", name, "Resizes pictures.")
    shelf = inventory(home)
    alpha, beta, gamma = shelf.entries
    shelf.mark(gamma, partial(replace, priority=2))
    shelf.mark(alpha, partial(replace, hidden=True))
    assert names(shelf.find("resize")) == ["gamma", "beta"]
    shelf.mark(beta, lambda marks: replace(marks, note="Holiday albums").with_aliases(["the usual", " "]))
    assert names(shelf.find("album")) == ["beta"]
    answer = shelf.find("resize it, the usual")
    assert (answer.verdict, answer.matches[0].reasons) == ("confident", [("alias", "the usual")])
