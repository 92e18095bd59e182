"""Reads the manual's Markdown."""

import re
from pathlib import Path
from textwrap import dedent

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("README*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
FENCED = re.compile(r"(?ms)^ *```(\w*)\n(.*?)^ *```")


def read(page):
    return (ROOT / page).read_text("utf-8")


def prose(page):
    return FENCED.sub("", read(page))


def blocks(page, *languages):
    return [dedent(text) for language, text in FENCED.findall(read(page)) if language in languages]


def quoted(page):
    """What stands in backticks, in the running text and the tables."""
    return [" ".join(text.split()).replace(r"\|", "|") for text in re.findall(r"`([^`]+)`", prose(page))]


def tables(page):
    """Each is a list of rows, and a row has its cells by their column's heading."""
    for table in re.findall(r"(?m)(?:^\|.*\n)+", prose(page)):
        header, _, *rows = (
            [cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in table.splitlines()
        )
        yield [dict(zip(header, row, strict=True)) for row in rows]


def links(page):
    """The file and the anchor of each that stays in the repository."""
    for target, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        yield ((page.parent / target).resolve() if target else page), anchor


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
