"""Groups of words that mean the same, in both languages, and looser ones that share a topic."""

from functools import cache
from importlib.resources import files

from dshw.capabilities.search.cache import cached
from dshw.capabilities.search.words import is_chinese, stem, tokens

Phrase = tuple[str, ...]
"""English stems and Chinese words, in order."""

COMMON_VERB, _OTHER, _TOPIC = "¶", "§", "¤"  # how the names of groups start
_PRODUCTS = " > "


def _phrase(text: str) -> Phrase:
    if text.startswith("="):
        return (text.removesuffix("s"),)
    return tuple(token if is_chinese(token) else stem(token) for token in tokens(text))


@cache
def glossary() -> dict[Phrase, list[str]]:
    """Map each phrase to its groups. A group is named after its line, with a sign that no word has."""
    return cached("glossary", dict[Phrase, list[str]], _compile)  # stemming it takes longer than a search


def _compile() -> dict[Phrase, list[str]]:
    sign = _OTHER
    groups: dict[Phrase, list[str]] = {}
    for number, line in enumerate(_lines(), 1):
        if not line or line.startswith("#"):
            sign = COMMON_VERB if line.startswith("# Verbs") else _OTHER
        else:
            for member in dict.fromkeys(map(_phrase, line.replace(_PRODUCTS, ", ").split(", "))):
                groups.setdefault(member, []).append(f"{sign}{number}")
    return groups


@cache
def products() -> frozenset[str]:
    """Return the names that are in a group as examples of it. MySQL is a database, but psql is no use for it."""
    names = (name for line in _lines() if not line.startswith("#") for name in line.partition(_PRODUCTS)[2].split(", "))
    return frozenset(term for name in names for term in _phrase(name))


def _lines() -> list[str]:
    return files(__package__).joinpath("glossary.txt").read_text("utf-8").splitlines()


@cache
def topics() -> dict[str, list[str]]:
    """Map each English stem to its topics."""
    _, *paragraphs = files(__package__).joinpath("topics.txt").read_text("utf-8").split("\n\n")
    found: dict[str, list[str]] = {}
    for number, paragraph in enumerate(paragraphs):
        for term in set(map(stem, paragraph.split())):
            found.setdefault(term, []).append(f"{_TOPIC}{number}")
    return found
