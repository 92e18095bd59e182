"""What the judge is asked: a preset, or the criteria of a Markdown file."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct

from dshw.base.errors import DshwError, UsageError, closest
from dshw.base.files import read_text
from dshw.base.limits import CONFIG_BYTES
from dshw.base.paths import expand_user
from dshw.judge.presets import PRESETS, Criterion

Stage = Literal["artifact", "proposal"]

_LONGEST_ID = 40
_NOTE_HEADINGS = ("ground truth", "ground truth note", "ground truth notes")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_OWN_ID = re.compile(r"\{\s*#([^{}]*)\}$")


class Rubric(Struct, frozen=True):
    name: str
    criteria: tuple[Criterion, ...]
    note: str = ""  # what the author knows to be true, which the judge is to rely on


def preset(name: str) -> Rubric:
    if name in PRESETS:
        return Rubric(name, PRESETS[name])
    if guess := closest(name, PRESETS):
        raise UsageError("bad_criteria", "No criteria {name!r}. Did you mean {guess!r}?", name=name, guess=guess)
    raise UsageError("bad_criteria", "No criteria {name!r}. The presets: {all}.", name=name, all=", ".join(PRESETS))


def load_rubric(name: str, folder: Path) -> Rubric:
    """Return a preset, or else read a file. A relative path starts from `folder`."""
    path = folder / expand_user(name)
    if name in PRESETS or (re.fullmatch(r"\w+", name) and not path.exists()):
        return preset(name)
    return _parse(read_text(path, CONFIG_BYTES), path)


def custom(name: str, written: Iterable[Criterion], note: str = "") -> Rubric:
    """Build a rubric from the user's criteria, giving each a distinct id."""
    criteria: dict[str, Criterion] = {}
    for criterion in written:
        if not criterion.description.strip():
            raise DshwError(
                "bad_criteria", "{source}: the criterion {name!r} has no text.", source=name, name=criterion.name
            )
        stem = re.sub(r"\W+", "_", (criterion.id or criterion.name).lower()).strip("_")[:_LONGEST_ID] or "criterion"
        slug, number = stem, 1
        while slug in criteria:
            number += 1
            slug = f"{stem[: _LONGEST_ID - 1 - len(str(number))]}_{number}"
        criteria[slug] = Criterion(slug, criterion.name or slug, criterion.description.strip())
    if not criteria:
        raise DshwError(
            "bad_criteria",
            "{source} has no criteria. Under a heading '## Criteria', give each a '### Name' and a text.",
            source=name,
        )
    return Rubric(name, tuple(criteria.values()), note)


def _parse(markdown: str, path: Path) -> Rubric:
    found: list[Criterion] = []
    note, section = "", ""
    tidy = "\n".join(line.rstrip() for line in markdown.replace("\xa0", " ").split("\n"))  # as pasted from a page
    for level, title, body in _sections(_COMMENT.sub("", tidy)):
        if level < 3:
            section = " ".join(re.findall(r"\w+", title.lower()))
            note = f"{note}\n\n{body.strip()}".strip() if section in _NOTE_HEADINGS else note
        elif section in _NOTE_HEADINGS:
            note = f"{note}\n\n{title}\n{body.strip()}".strip()
        elif section == "criteria":
            own_id = _OWN_ID.search(title)
            found.append(Criterion(own_id[1] if own_id else "", _OWN_ID.sub("", title).strip(), body))
    return custom(path.name, found, note)


def _sections(markdown: str) -> Iterator[tuple[int, str, str]]:
    """The level, title and text of each heading down to the third level."""
    from markdown_it import MarkdownIt  # noqa: PLC0415 - the parser is slow to load

    tokens, lines = MarkdownIt().parse(markdown), markdown.split("\n")
    headings = [
        (int(token.tag[1]), tokens[index + 1].content, token.map[0], token.map[1])
        for index, token in enumerate(tokens)
        if token.type == "heading_open" and token.tag <= "h3" and token.level == 0 and token.map
    ]
    ends = [start for _, _, start, _ in headings[1:]] + [len(lines)]
    for (level, title, _, body_start), end in zip(headings, ends, strict=False):
        yield level, title, "\n".join(lines[body_start:end])
