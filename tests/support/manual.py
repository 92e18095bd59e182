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
    """Return each text in backticks, outside code blocks."""
    return [" ".join(text.split()).replace(r"\|", "|") for text in re.findall(r"`([^`]+)`", prose(page))]


def tables(page):
    """Yield each table as a list of rows. A row maps each column's heading to its cell."""
    for table in re.findall(r"(?m)(?:^\|.*\n)+", prose(page)):
        header, _, *rows = (
            [cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in table.splitlines()
        )
        yield [dict(zip(header, row, strict=True)) for row in rows]


def links(page):
    """Yield the file and the anchor of each link that stays in the repository."""
    for target, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        yield ((page.parent / target).resolve() if target else page), anchor


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
