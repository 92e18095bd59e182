"""Which texts of an entry are searched, and how much each counts."""

from collections.abc import Iterator

from dshw.capabilities.entry import Capability, ServerTool
from dshw.capabilities.search.index import SearchField
from dshw.capabilities.search.words import tokens

_LONGEST_TEXT = 1500  # so that a long prompt neither costs much nor matches everything
_STRONG, _PROGRAM_NAME, _USES, _DETAILS = 2.0, 0.6, 0.8, 0.5


def fields_of(entry: Capability, part: ServerTool | None = None) -> Iterator[SearchField]:
    if part:
        yield SearchField(f"{entry.name}. {part.name}. {part.description[:_LONGEST_TEXT]}", 1)
        return
    if entry.is_program:  # its name is often a plain word by chance: file, test, look
        yield SearchField(entry.name, _PROGRAM_NAME)
        yield SearchField(". ".join(entry.marks.aliases), _STRONG)
        yield SearchField(". ".join(entry.triggers), _USES, is_bilingual=True)
        yield SearchField(entry.details, _DETAILS, is_aside=True)
    else:
        yield SearchField(". ".join((entry.name, *entry.triggers, *entry.marks.aliases)), _STRONG)
    description = entry.description[:_LONGEST_TEXT]
    if entry.type == "tool" and entry.key:  # after its first sentence, a harness's tool says what else to do or avoid
        description, _, instructions = description.partition(". ")
        yield SearchField(instructions, _DETAILS, is_aside=True)
    yield SearchField(f"{entry.marks.note}. {description}", 1)
    for each in entry.parts:
        yield SearchField(f"{each.name}. {each.description[:_LONGEST_TEXT]}", 0.5)


def gist_of(entry: Capability, part: ServerTool | None) -> str:
    """Return the text to embed."""
    about = [part.description or part.name] if part else [entry.marks.note, entry.description, *entry.marks.aliases]
    return f"{' '.join(tokens(entry.name))}: {' '.join(filter(None, about))[:_LONGEST_TEXT]}"
