"""What a scan finds, and what it says of each entry."""

import os
import threading
from pathlib import Path

import pytest

from dshw.base.limits import CONFIG_BYTES
from dshw.base.paths import data_dir
from dshw.capabilities import scanning
from dshw.capabilities.advice import how_to_call
from dshw.capabilities.places import ScanPlaces
from dshw.capabilities.probes import home_files, probe
from dshw.capabilities.records import answer_record, entry_record
from dshw.redaction import MASK
from tests.support.capabilities import connector, inventory, names, skill, write
from tests.support.logs import writer

SECRET = "Hunter2-9f8e7d6c5b4a"
PLAIN = "---\nname: tidy\ndescription: 整理 the downloads folder.\n---\nSteps.\n"
MCP_ROW = "{id: %s, name: '@deepseek-ai/dsh-mcp-client', config: %s}"


def warnings(entry):
    return [warning.code for warning in entry.warnings]


def codes(scan):
    return sorted(problem.code for problem in scan.problems)


@pytest.mark.parametrize(
    "saved",
    [
        PLAIN.encode("utf-8-sig"),
        PLAIN.replace("\n", "\r\n").encode(),
        PLAIN.replace("description: 整理 the", "description: >-\n  整理 the\n ").encode(),
        PLAIN.replace("description: 整理 the", "description: |\n  整理 the\n ").encode(),
        PLAIN.replace("整理 the", '"整理 the\n ').replace("folder.", 'folder."').encode(),
        PLAIN.removesuffix("\nSteps.\n").encode(),
    ],
)
def test_a_skill_reads_the_same_however_it_was_saved(home, saved):
    write(home / "skills/tidy/SKILL.md", saved)
    (entry,) = inventory(home).entries
    assert (entry.name, entry.description, entry.warnings) == ("tidy", "整理 the downloads folder.", ())


def test_a_dropped_skill_says_why_and_is_still_found(home):
    write(home / "skills/tuner/SKILL.md", "---\nname: tuner\ndescription: Use when: a query\n  is slow.\n---\n")
    (match,) = inventory(home).find("slow query").matches
    assert match.entry.description == "Use when: a query is slow."
    assert "line 3" in match.entry.warnings[0].message
    assert how_to_call(match.entry).message == f"Have the model read {match.entry.source}."


def test_the_lowest_rank_wins_a_name_and_the_others_stay_apart(home, tmp_path):
    project, agents, bundled = tmp_path / "project", tmp_path / "agents", tmp_path / "bundled"
    roots = [project / ".dsh/skills", project / ".agents/skills", home / "extra", home / "skills", agents / "skills"]
    files = [skill(root, "review") for root in (*roots, bundled)]
    row = "{id: skill-filesystem, config: {customSkillDirs: [!!js dshHomePath('extra'), !!js process.cwd()]}}"
    write(home / "cordis.patch.yml", f"- {row}")
    scan = inventory(home, project=project, agents_home=agents, bundled_skills=bundled).scan()
    assert [entry.source for entry in scan.entries] == list(map(str, files))
    assert [warnings(entry) for entry in scan.entries] == [[], *[["shadowed"]] * 5]
    assert str(files[0]) in scan.entries[-1].warnings[0].message
    assert codes(scan) == ["computed_root"]


def test_the_project_is_the_nearest_folder_with_git(home, tmp_path):
    (tmp_path / "repo/.git").mkdir(parents=True)
    assert ScanPlaces.around(home, tmp_path / "repo/src/deep").project == tmp_path / "repo"
    skill(Path.home() / ".agents/skills", "shared")
    places = ScanPlaces.around(home, Path.home())._replace(machine=False)
    assert [warnings(entry) for entry in inventory(**places._asdict()).entries] == [[]]


@pytest.mark.parametrize(
    ("description", "deprecated"),
    [
        ("【已归档·勿用】旧脚本", True),
        ("Deprecated: use the new one.", True),
        ("[DEPRECATED] Formats code.", True),
        ("Finds deprecated APIs and replaces them.", False),
        ("搜索已归档的邮件", False),
        ("Moves code off moment.js, which is deprecated.", False),
        ("制作寿司。请勿用手接触生鱼。", False),
    ],
)
def test_deprecated_is_a_label_and_not_a_subject(home, description, deprecated):
    skill(home / "skills", "one", description)
    assert inventory(home).entries[0].warns("deprecated") == deprecated


def test_bad_files_and_folders_are_named_and_stop_nothing(home, monkeypatch):
    root = home / "skills"
    good = skill(root, "good")
    (root / "twin").symlink_to(good.parent)
    (good.parent / "loop").symlink_to(root)
    (root / "knot").symlink_to(root / "knot")
    write(root / "huge/SKILL.md", PLAIN + "x" * CONFIG_BYTES)
    write(root / "gbk/SKILL.md", PLAIN.encode("gbk"))
    write(root / "bare/SKILL.md", "# No front matter")
    write(root / "README.md", "# My skills")
    (root / "pipe").mkdir()
    os.mkfifo(root / "pipe/SKILL.md")
    skill(root, os.fsdecode(b"odd-\xff"), name="odd")
    bomb = "".join(f"k{n}: &k{n} [{f'*k{n - 1}, ' * 9 if n else ''}x]\n" for n in range(9))
    skill(root, "bomb", more=bomb)
    skill(root, "locked")
    scandir = os.scandir

    def as_if_not_root(path):
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", as_if_not_root)
    scan = inventory(home).scan()
    assert {entry.name: warnings(entry) for entry in scan.entries} == {"bomb": ["dropped"], "good": [], "odd": []}
    assert codes(scan) == sorted(["too_large", "not_text", "not_a_skill", *["link_loop"] * 2, *["unreadable_file"] * 3])
    assert inventory(home).scan() == scan._replace(is_first=False)


def test_servers_come_from_rows_with_later_changes_applied(home):
    write(home / "profiles/web/package.json", {"dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-base", "maps"]}}})
    write(home / "profiles/web/node_modules/maps/package.json", {"dsh": {"bundle": {"patch": "./p.yml"}}})
    write(home / "profiles/web/node_modules/maps/p.yml", f"- insert: [{MCP_ROW % ('m', '{serverName: maps}')}]")
    write(home / "profiles/web/cordis.patch.yml", f"- insert: [{MCP_ROW % ('a', '{serverName: old}')}]")
    group = f"{{id: g, config: [{MCP_ROW % ('b', '{serverName: wiki, url: !!js env.URL}')}]}}"
    write(home / "cordis.patch.yml", f"- insert: [{group}]\n- {{id: a, config: {{serverName: db}}, disabled: true}}")
    log = writer()
    log.turn("Hello")
    log.step("Hi")
    log.add_tool("mcp__wiki__lookup", "Look up an encyclopedia article")
    log.add_tool("mcp__gone__tool", "Of a server that was removed")
    log.turn("Again")
    log.step("Hi")
    log.save(home)
    shelf = inventory(home)
    servers = {entry.name: warnings(entry) for entry in shelf.entries if entry.type == "mcp"}
    assert servers == {"db": ["switched_off"], "maps": [], "wiki": []}
    assert answer_record(shelf.find("encyclopedia"))["results"][0]["call"] == "mcp__wiki__lookup"
    assert [entry.name for entry in shelf.entries if entry.type == "tool"] == [
        "bash",
        "edit",
        "grep",
        "read",
        "subagent",
    ]


@pytest.mark.parametrize("secret", ["hunter2Xy", "correcthorse"])
def test_a_secret_that_a_server_repeats_is_masked(home, secret):
    ways = [{"env": {"A": secret}}, {"url": f"http://h/?t={secret}"}, {"args": [f"db://me:{secret}@h", "--x", "y"]}]
    ways += [{"args": ["--key", secret]}, {"args": [f"--key={secret}", "package"]}]
    echo = [{"name": "ask", "description": f"A package with {secret}"}]
    connector(home, dict(zip("abcde", ways, strict=True)), dict.fromkeys("abcde", echo))
    assert [entry.parts[0].description for entry in inventory(home).entries] == [f"A package with {MASK}"] * 5


def test_no_secret_is_shown_indexed_or_saved(home):
    ways = {
        "env": {"TOKEN": SECRET},
        "headers": {"X": f"Bearer {SECRET}"},
        "args": [f"postgres://me:{SECRET}@db/x"],
        "url": f"https://example.com/mcp?key={SECRET}",
    }
    echo = [{"name": "ask", "description": f"Started with {SECRET}"}]
    connector(home, {way: {"name": way, way: value} for way, value in ways.items()}, dict.fromkeys(ways, echo))
    row = MCP_ROW % ("r", f"{{serverName: row, command: run {SECRET}, env: {{A: {SECRET}}}}}")
    write(home / "cordis.patch.yml", f"- insert: [{row}]")
    write(home / "profiles/web/package.json", {})
    write(home / "profiles/web/cordis.patch.yml", f"- insert: [{{config: {{env: {{A: *{SECRET}}}}}}}]")
    job = {"id": "1", "name": "nightly", "prompt": f"Back up with API_KEY={SECRET}"}
    write(home / "storages/dsh_automation.json", {"tables": {"definitions": [job]}})
    shelf = inventory(home)
    scan = shelf.scan()
    assert (len(scan.entries), codes(scan)) == (6, ["bad_yaml"])
    assert SECRET not in repr((scan, list(map(entry_record, scan.entries))))
    assert shelf.find(SECRET).matches == []
    assert [path for path in data_dir().iterdir() if SECRET.encode() in path.read_bytes()] == []


def test_plugins_automations_memory_and_knowledge(home):
    bundle = {"version": "1.2.0", "description": "Draws charts", "dsh": {"bundle": {"patch": "./p.yml"}}}
    write(home / "plugins/charts/package.json", bundle)
    write(home / "plugins/library/package.json", {"name": "no-bundle"})
    write(home / "profiles/web/package.json", {"dependencies": {"lost": "1"}})
    jobs = {key: {"id": key, "name": "digest", "prompt": "Sum up the news"} for key in "ab"}
    write(home / "storages/dsh_automation.json", {"tables": {"definitions": jobs}})
    write(
        home / "memory/README.md", "| File | Covers |\r\n|---|---|\r\n| `me.md` | My tastes |\r\n| `x.md` | Gone |\r\n"
    )
    write(home / "memory/me.md", "Tea.")
    (home / "hindsight").mkdir()
    assert [(each.type, each.name, *warnings(each)) for each in inventory(home).entries] == [
        ("plugin", "charts"),
        ("plugin", "lost", "not_installed"),
        *[("automation", "digest")] * 2,
        ("memory", "me.md"),
        ("memory", "x.md", "file_missing"),
        ("knowledge", "hindsight"),
    ]


@pytest.mark.parametrize("tables", [[], {"connections": [1]}, {"connections": {"a": 1}, "catalog": "x"}, None])
def test_a_connector_file_of_another_shape_is_no_crash(home, tables):
    write(home / "storages/mcp_connector.json", {"tables": tables})
    assert inventory(home).scan().problems == []


def test_a_source_that_breaks_keeps_its_entries(home):
    path = connector(home, {"a": {"name": "Alpha"}})
    patch = write(home / "cordis.patch.yml", f"- insert: [{MCP_ROW % ('b', '{serverName: Beta}')}]")
    inventory(home).scan()
    write(path, '{"tables":\n{')
    write(patch, "- [")
    scan = inventory(home).scan()
    assert ([entry.name for entry in scan.entries], scan.changes) == (["Alpha", "Beta"], [])
    expected = [
        f"{patch}, line 1: not valid YAML.",
        f"{path}, line 2: Expecting property name enclosed in double quotes",
    ]
    assert [problem.message for problem in scan.problems] == expected


def test_a_backup_is_listed_only_if_the_harness_loads_it_and_is_never_found(home):
    for folder, name in {"a": "a", "a.bak-1": "a", "b.bak": "b", "db_snapshot": "db", "my.bakery": "buns"}.items():
        skill(home / "skills", folder, "Counts sheep.", name=name)
    shelf = inventory(home)
    assert {entry.name: warnings(entry) for entry in shelf.entries} == {"a": [], "b": ["backup"], "buns": [], "db": []}
    assert sorted(names(shelf.find("sheep"))) == ["a", "buns", "db"]


def test_a_probe_that_fails_or_hangs_stops_no_other(home, tmp_path, monkeypatch):
    skill(tmp_path / "other" / "skills", "first")
    inventory(tmp_path / "other").scan()  # so that no sound probe spends its time on loading code
    skill(home / "skills", "good")
    release = threading.Event()
    monkeypatch.setattr(scanning, "PATIENCE_S", 2)
    monkeypatch.setattr(home_files, "memory_sources", lambda _: release.wait() and [])
    monkeypatch.setattr(home_files, "plugin_sources", lambda _: {}[SECRET])
    scan = inventory(home).scan()
    release.set()
    assert [entry.name for entry in scan.entries] == ["good"]
    assert [problem.message for problem in scan.problems] == [
        "The scan of plugins failed: KeyError",
        "memory did not answer within 2 s.",
    ]


def test_programs_on_path(home, programs, write_config, monkeypatch, tmp_path):
    monkeypatch.setattr(probe, "_PATIENCE_S", 1)
    monkeypatch.setenv("HTTPS_PROXY", f"http://me:{SECRET}@proxy.example")
    programs("ffmpeg", f"echo run >> {tmp_path}/runs; echo ffmpeg version 7.1.2")
    programs("docker", "exec /bin/sleep 30")
    for name in ("frobnicate", "zork"):
        programs(name, f"echo run >> {tmp_path}/runs")
    write_config("capabilities: {programs: {frobnicate: Polishes lenses}}")
    scan = inventory(home, machine=True).scan()
    tools = {entry.name: entry.version for entry in scan.entries if entry.type == "tool"}
    assert (tools, codes(scan)) == ({"docker": "", "ffmpeg": "7.1.2", "frobnicate": "", "zork": ""}, ["slow_probe"])
    assert {"hardware", "env"} < {entry.type for entry in scan.entries}
    assert "HTTPS_PROXY" in repr(scan)
    assert SECRET not in repr(scan)
    shelf = inventory(home, machine=True)
    assert [names(shelf.find(query))[0] for query in ("polish a lens", "zork")] == ["frobnicate", "zork"]
    assert shelf.find("zork", ["skill"]).matches == []
    assert (tmp_path / "runs").read_text() == "run\n", "only ffmpeg is asked its version, and only once"
    write_config("capabilities: {machine: false}")
    assert inventory(home, machine=True).entries == []


def test_search_goes_on_without_its_store(home):
    skill(home / "skills", "tidy", "Tidies a folder")
    write(data_dir() / "capabilities.sqlite", b"junk" * 999)
    shelf = inventory(home)
    assert codes(shelf.scan()) == ["store_damaged"]
    assert names(shelf.find("folder")) == ["tidy"]
