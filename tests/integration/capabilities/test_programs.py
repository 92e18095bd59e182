"""Every program on PATH, on a made-up machine."""

import gzip
import re

import pytest

from dshw.capabilities.doctor import check_inventory
from dshw.capabilities.entry import Capability
from dshw.capabilities.places import ScanPlaces
from dshw.capabilities.probes import manuals
from dshw.capabilities.search.finder import Finder
from dshw.settings.loading import load_config
from tests.support.capabilities import inventory, names, write

MAN = r""".\" A comment
.TH HONE 1
.SH "NAME"
hone, strop \- sharpen \fBblunt\fR chisels
.SH DESCRIPTION
.B hone
grinds a bevel\&.
.TP
Options are left out.
"""
MDOC = ".Dd May 1\n.Sh NAME\n.Nm hone\n.Nd sharpen blunt chisels\n.Sh DESCRIPTION\n.Nm hone\ngrinds a bevel.\n"
HONE = ("sharpen blunt chisels", "hone grinds a bevel.")


def tools(home):
    scan = inventory(home, machine=True).scan()
    assert scan.problems == []
    return {entry.name: entry for entry in scan.entries if entry.type == "tool"}


@pytest.mark.parametrize("page", [MAN, MDOC])
def test_manual_pages(page):
    assert manuals.parse_page(page) == HONE
    assert manuals.parse_page(page.replace("chisels", r"men\[aq]s chisels")).summary == "sharpen blunt men's chisels"


@pytest.mark.parametrize(
    "script",
    [
        "<#\n.SYNOPSIS\n  sharpen blunt\n  chisels\n\n.DESCRIPTION\nhone grinds a bevel.\n#>\nparam($Angle)",
        "# .Synopsis\n# sharpen blunt chisels\n# .Description\n# hone grinds a bevel.\n\nparam($Angle)",
    ],
)
def test_a_powershell_scripts_help(tmp_path, script):
    path = write(tmp_path / "hone.ps1", script.replace("\n", "\r\n").encode("utf-8-sig"))
    assert manuals.Manuals().about(path) == HONE


def test_programs_are_described_without_being_run(home, programs, tmp_path):
    for name in ("hone", "strop", "torn", "pipped", "bare"):
        programs(name, f"echo > {tmp_path}/ran")
    programs("notes").chmod(0o644)
    (tmp_path / "bin/folder").mkdir()
    (tmp_path / "bin/dangling").symlink_to("nowhere")
    write(tmp_path / "share/man/man1/hone.1.gz", gzip.compress(MAN.encode()))
    write(tmp_path / "share/man/man1/strop.1", ".so man1/hone.1\n")
    write(tmp_path / "share/man/man8/torn.8.gz", gzip.compress(MAN.encode())[:30])
    write(tmp_path / "lib/python3.11/site-packages/p-1.dist-info/RECORD", "../../../bin/pipped,sha256=x,1\n")
    write(tmp_path / "lib/python3.11/site-packages/p-1.dist-info/METADATA", "Name: p\nSummary: Seeds melons\n")
    write(tmp_path / "lib/node_modules/n/package.json", {"description": "Ties knots"})
    (tmp_path / "bin/noded").symlink_to(programs("n").rename(tmp_path / "lib/node_modules/n/cli.js"))
    described = {name: entry.description for name, entry in tools(home).items()}
    from_packages = {"pipped": "Seeds melons", "noded": "Ties knots"}
    assert described == {"hone": HONE[0], "strop": HONE[0], "torn": "", "bare": "", **from_packages}
    assert set(names(inventory(home, machine=True).find("grind a bevel"))) == {"hone", "strop"}
    assert not (tmp_path / "ran").exists()


def test_the_systems_packages_and_the_order_of_path(home, programs, tmp_path, monkeypatch):
    (folder := tmp_path / "usr/bin").mkdir(parents=True)
    for name in ("deb", "arch", "twice"):
        programs(name).rename(folder / name)
    first = programs("twice")
    monkeypatch.setenv("PATH", f"{first.parent}:{folder}")
    write(tmp_path / "var/lib/dpkg/status", "Package: a\n\nPackage: d\nVersion: 1\nDescription: Folds maps\n More.\n")
    write(tmp_path / "var/lib/dpkg/info/d:amd64.list", "/usr/bin\n/usr/bin/deb\n")
    write(tmp_path / "var/lib/pacman/local/a-1/desc", "%NAME%\na\n\n%DESC%\nRolls dice\n")
    write(tmp_path / "var/lib/pacman/local/a-1/files", "%FILES%\nusr/bin/arch\n")
    found = tools(home)
    assert (found["deb"].description, found["arch"].description) == ("Folds maps", "Rolls dice")
    assert found["twice"].source == str(first)


def test_the_everyday_program_comes_first_and_the_desktop_last(home, programs, tmp_path):
    programs("mv"), programs("amove")
    write(tmp_path / "share/man/man1/amove.1", ".SH NAME\namove \\- Move or rename files and folders.\n")
    desktop = "[Desktop Entry]\nName=Agent\nComment=Move or rename files and folders.\n"
    write(tmp_path / "share/applications/a.desktop", desktop)
    shelf = inventory(home, machine=True)
    for query in ("rename a folder", "重命名文件夹"):
        assert names(shelf.find(query, ["tool", "software"])) == ["mv", "amove", "Agent"]
    listed = [[each.name for each in tools(home).values() if each.is_listed(types)] for types in ([], ["tool"])]
    assert listed == [["mv"], ["amove", "mv"]]


def test_of_windows_files_seen_from_wsl_only_programs_count(home, programs, tmp_path, monkeypatch):
    monkeypatch.setattr("dshw.capabilities.probes.programs._WINDOWS_DRIVE", re.compile(re.escape(str(tmp_path))))
    for name in ("clip.exe", "code", "user32.dll"):
        programs(name)
    assert set(tools(home)) == {"clip.exe", "code"}


def test_the_doctor_leaves_the_obscure_programs_alone(home, programs):
    def counted():
        return check_inventory(ScanPlaces(home, machine=True), load_config()).entries

    before = counted()
    programs("mv"), programs("zork")
    assert counted() == before + 1


def test_an_exact_name_wins(home, programs):
    exact = ("diff", "git", "which", "w", "a-b", "ab")
    for name in exact:
        programs(name)
    shelf = inventory(home, machine=True)
    assert [(names(answer)[0], answer.verdict) for answer in map(shelf.find, exact)] == [
        (name, "confident") for name in exact
    ]


@pytest.mark.parametrize(
    ("description", "query", "is_confident"),
    [
        ("Convert Markdown to HTML.", "convert markdown into html", True),
        ("Convert Markdown to HTML.", "convert html into markdown", False),
        ("Convert Markdown to HTML.", "convert to markdown from html", False),
        ("Convert Markdown to HTML.", "把 HTML 转成 Markdown", False),
        ("Convert Markdown to HTML.", "把 Markdown 转成 HTML", True),
        ("Convert Markdown to HTML. Convert HTML to Markdown.", "convert html into markdown", True),
        ("Read a PNG image file. Do not create text for it.", "read an image", True),
        ("Read a PNG image file. Do not create text for it.", "generate an image from text", False),
        ("Edit text files.", "search text in files", False),
        ("Edit text files.", "text file", False),
        ("Trace the system calls of a process.", "kill a process", False),
        ("Compress a file.", "compress an audio file", False),
    ],
)
def test_confidence_needs_the_action_the_object_and_the_direction(description, query, is_confident):
    finder = Finder([Capability(type="tool", name="it", key="harness", description=description)])
    assert (finder.rank(query).verdict == "confident") == is_confident


def test_a_skill_that_only_shares_some_words_is_not_confident():
    about = "Write a Dockerfile that keeps the image small. It can generate one for any application."
    ranking = Finder([Capability(type="skill", name="boxed", description=about)]).rank
    assert [ranking(query).verdict for query in ("generate a Dockerfile", "generate an image from text")] == [
        "confident",
        "weak",
    ]
