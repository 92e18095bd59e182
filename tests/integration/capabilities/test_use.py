"""Use, joined from the logs."""

from dshw.capabilities import use
from dshw_tui.demo.writer import Call
from tests.support.capabilities import connector, inventory, skill
from tests.support.logs import writer


def counts(home, **places):
    entries = inventory(home, **places).entries
    usage = use.read_usage(home, entries)
    return {each.name: (used.calls, used.failures) for each in entries if (used := usage.of(each)) and used.calls}


def test_a_forks_copy_counts_once_and_only_changed_logs_are_read(home, monkeypatch):
    skill(home / "skills", "tidy"), skill(home / "skills", "idle"), skill(home / "skills", "kit/skills/tidy")
    connector(home, {"db": {"name": "DB", "serverName": "db"}}, {"db": [{"name": "query"}, {"name": "drop"}]})
    parent = writer("parent")
    parent.turn("Go")
    parent.step("", Call("skill", {"name": "tidy"}), Call("mcp__db__query", {}, error="X"), Call("mcp__dbx__a", {}))
    parent.step("Done")
    parent.save(home)
    fork = parent.fork("fork", 1000)
    fork.save(home)
    assert counts(home) == {"tidy": (1, 0), "DB": (1, 1)}

    fork.turn("Again")
    fork.step("", last := Call("mcp__db__query", {}))
    fork.save(home)
    read, real = [], use._visits_in
    monkeypatch.setattr(use, "_visits_in", lambda log, programs: read.append(log.path) or real(log, programs))
    entries = inventory(home).entries
    usage = use.read_usage(home, entries)
    assert [fork.id in path for path in read] == [True]
    visits = usage.of_tool("mcp__db__query").visits
    assert [(visit.session, visit.failures) for visit in visits] == [(fork.id, 0), (parent.id, 1)]
    assert visits[0].call_id == last.id
    unused = [(each.name, each.loadable) for each in entries if each.type == "skill" and usage.never_used(each)]
    assert unused == [("idle", True), ("tidy", False)]


def test_programs_in_commands_and_skills_that_were_read(home, programs):
    programs("jq"), programs("curl"), programs("tar")
    nested = skill(home / "skills", "kit/skills/inner")
    log = writer()
    log.turn("Go")
    piped = Call("bash", {"command": "A=1 curl -s x | /usr/bin/jq .tar"}, "oops\n[exit code: 5]")
    log.step("", piped, Call("bash", {"command": "echo tar"}), Call("read", {"file_path": str(nested)}))
    log.save(home)
    expected = {"inner": (1, 0), "bash": (2, 1), "read": (1, 0), "curl": (1, 0), "jq": (1, 1)}
    assert counts(home, machine=True) == expected
