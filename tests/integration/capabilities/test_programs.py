"""Every program on PATH, on a made-up machine."""

import gzip
import re
import sqlite3
import struct
from contextlib import closing

import pytest

from dshw.capabilities.doctor import check_inventory
from dshw.capabilities.entry import Capability
from dshw.capabilities.places import ScanPlaces
from dshw.capabilities.probes import manuals, packages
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
.SH AUTHOR
Names are left out.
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


def rpm_header(summary, folders, files):
    """`files` maps each name to the number of its folder."""
    texts = {1004: [summary], 1117: list(files), 1118: folders}
    values = {1116: (len(files), struct.pack(f">{len(files)}I", *files.values()))}
    values |= {tag: (len(each), "".join(f"{text}\0" for text in each).encode()) for tag, each in texts.items()}
    entries = data = b""
    for tag, (count, value) in values.items():
        entries += struct.pack(">IIII", tag, 0, len(data), count)
        data += value
    return struct.pack(">II", len(values), len(data)) + entries + data


@pytest.mark.parametrize("folder", ["var/lib/rpm", "usr/lib/sysimage/rpm"])
def test_rpms_summaries(tmp_path, folder):
    def summary(name):
        return packages.Packages().summary(tmp_path / "usr/bin" / name)

    path = write(tmp_path / folder / "rpmdb.sqlite", "")
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("CREATE TABLE Packages (hnum INTEGER PRIMARY KEY, blob BLOB)")
        headers = [rpm_header("Empty", [], {}), rpm_header("Hones", ["/etc/", "/usr/bin/"], {"conf": 0, "hone": 1})]
        db.executemany("INSERT INTO Packages (blob) VALUES (?)", [(each,) for each in headers])
    assert (summary("hone"), summary("conf")) == ("Hones", "")
    write(path, "damaged" * 99)
    assert summary("hone") == ""


def test_homebrews_summaries(home, programs, tmp_path):
    keg = tmp_path / "Cellar/whetstone/1.2"
    write(keg / ".brew/whetstone.rb", 'class Whetstone < Formula\n  desc "Hones \\"blunt\\" chisels"\nend\n')
    (keg / "bin").mkdir()
    (tmp_path / "bin/hone").symlink_to(programs("hone").rename(keg / "bin/hone"))
    assert tools(home)["hone"].description == 'Hones "blunt" chisels'


def maml(name, synopsis):
    about = f"<maml:description><maml:para>{synopsis}</maml:para></maml:description>"
    return f"<command:details><command:name>\n{name}</command:name>{about}</command:details>"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_powershells_cmdlets(home, programs, tmp_path, monkeypatch, encoding):
    files = {
        "bin/Modules/Microsoft.PowerShell.Shed/Microsoft.PowerShell.Shed.psd1": (
            '@{\n# CmdletsToExport = "Get-Old"\nCmdletsToExport=@("Edit-Chisel", # new\n"Stop-PSLathe")\n}'
        ),
        "data/powershell/Help/en-US/Microsoft.PowerShell.Commands.Shed.dll-Help.xml": maml(
            "Edit-Chisel", "Hones &amp; strops blades."
        ),
        "more/Yard/1.9/Yard.psd1": "FunctionsToExport = 'Get-Gone'",
        "more/Yard/1.10/Yard.psd1": "FunctionsToExport = 'Get-Leaf',\n  'Get-Twig', 'Get-Weed'\nAuthor = 'No-Body'",
        "more/Yard/1.10/en-US/Yard-help.xml": maml("Get-Weed", "Pulls weeds."),
        "more/Yard/1.10/Yard.psm1": (
            "<#\n.SYNOPSIS\nRakes.\n#>\nfunction Get-Leaf {}\nfunction Get-Twig\n{\n<#\n.SYNOPSIS\nSnaps.\n#>\n}"
        ),
    }
    for name, content in files.items():
        write(tmp_path / name, content.replace("\n", "\r\n").encode(encoding))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("PSModulePath", str(tmp_path / "more"))
    assert tools(home) == {}
    programs("pwsh", f"echo > {tmp_path}/ran")
    assert {name: entry.description for name, entry in tools(home).items() if name != "pwsh"} == {
        "Edit-Chisel": "Hones & strops blades.",
        "Stop-PSLathe": "Stop PS Lathe",
        "Get-Leaf": "Rakes.",
        "Get-Twig": "Snaps.",
        "Get-Weed": "Pulls weeds.",
    }
    assert inventory(home, machine=True).find("hone a blade").matches[0].entry.call == "pwsh -Command Edit-Chisel"
    assert not (tmp_path / "ran").exists()


def test_standard_programs_are_found_where_there_are_no_manuals(home, programs):
    for name in ("factor", "tsort", "flock"):
        programs(name)
    shelf = inventory(home, machine=True)
    assert [names(shelf.find(query))[0] for query in ("prime factorization", "分解质因数")] == ["factor"] * 2
    assert all(entry.description for entry in tools(home).values())


def test_a_word_that_is_there_is_not_reported_as_a_synonym():
    uses = ("erase", "wipe", "remove", *(f"filler{number}" for number in range(60)))
    others = [Capability(type="tool", name=f"p{number}") for number in range(9)]
    finder = Finder([Capability(type="tool", name="it", description="Delete.", triggers=uses), *others])
    assert finder.rank("delete").matches[0].reasons == [("word", "delete")]


def test_a_manuals_words_do_not_make_a_word_common():
    def ranked(details):
        others = [Capability(type="tool", name=f"p{number}", details=details) for number in range(9)]
        return Finder([Capability(type="skill", name="s", description="Hones chisels."), *others]).rank("chisel")

    assert ranked("chisel").matches[0].score == ranked("").matches[0].score


@pytest.mark.parametrize(
    ("uses", "query", "is_confident"),
    [
        (["hone a chisel", "oil a hinge"], "oil a hinge", True),
        (["hone a chisel", "oil a hinge"], "oil a chisel", False),
        (["back up Postgres"], "back up a database", True),
        (["back up Postgres"], "back up MySQL", False),
        (["convert a web page to PDF"], "convert a PDF to a web page", False),
        (["delete a folder"], "folder", False),
        (["压缩文件"], "压缩音频文件", False),
    ],
)
def test_a_program_is_confident_only_of_a_job_that_one_use_covers(uses, query, is_confident):
    finder = Finder([Capability(type="tool", name="it", triggers=tuple(uses))])
    assert (finder.rank(query).verdict == "confident") == is_confident


def test_of_programs_that_tie_only_one_that_claims_just_the_job_is_confident():
    def verdict(description):
        twins = [Capability(type="tool", name=name, description=description) for name in ("p1", "p2")]
        return Finder(twins).rank("delete a chisel").verdict

    descriptions = ("Delete a chisel.", "Delete chisels by colour.", "Delete a chisel's handle.")
    assert list(map(verdict, descriptions)) == ["confident", "confident", "weak"]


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
        return check_inventory(ScanPlaces(home, machine=True), load_config())[0].entries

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
