"""Brings the catalogs in step with the source: `python -m tests.support.catalog`.

A new text gets an empty translation to fill in. A stale one is dropped and printed, since a reworded text can reuse it.
"""

import json
import sys
from string import Formatter

from dshw_tui.text.i18n import CATALOGS, read_catalog
from tests.support.texts import survey

LANGUAGES = sorted(path.stem for path in CATALOGS.glob("*.json"))


def placeholders(text):
    return {(name, spec, conversion) for _, name, spec, conversion in Formatter().parse(text) if name is not None}


def faults(catalog, texts):
    """What is wrong with a catalog, a line each."""
    yield from (f"stale: {english!r} = {text!r}" for english, text in catalog.items() if english not in texts)
    for english, place in texts.items():
        if not catalog.get(english):
            yield f"missing: {english!r} ({place})"
        elif placeholders(english) != placeholders(catalog[english]):
            yield f"placeholders differ: {english!r} = {catalog[english]!r}"


def write_catalog(language, catalog, texts):
    """In sections by where a text is first used, which is the translator's context."""
    sections = {}
    for english, place in texts.items():
        sections.setdefault(place, {})[english] = catalog.get(english, "")
    written = json.dumps(sections, ensure_ascii=False, indent=2) + "\n"
    (CATALOGS / f"{language}.json").write_text(written, "utf-8", newline="\n")


def main():
    texts, unreadable = survey()
    found = [f"not a fixed text: {place}" for place in unreadable]
    for language in LANGUAGES:
        catalog = read_catalog(language)
        found += [f"{language}: {fault}" for fault in faults(catalog, texts)]
        write_catalog(language, catalog, texts)
    print(*found or [f"All {len(texts):,} texts are translated."], sep="\n")
    sys.exit(bool(found))


if __name__ == "__main__":
    main()
