"""Updates each language's `.po` file from the source, and compiles it: `poe texts`.

A new text gets an empty translation to fill in. A stale one is dropped and printed, since a reworded text can reuse it.
The compiled `.mo` file is committed, so that a clone and an editable install need no build step.
"""

import sys
from io import BytesIO
from string import Formatter

from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po

from dshw_tui.text.i18n import DOMAIN, LOCALES
from tests.tools.texts import survey

LANGUAGES = sorted(path.parent.name for path in LOCALES.glob("*/LC_MESSAGES"))


def po_path(language):
    return LOCALES / language / "LC_MESSAGES" / f"{DOMAIN}.po"


def read_catalog(language):
    with po_path(language).open("rb") as file:
        return read_po(file, locale=language, abort_invalid=True)


def compiled(catalog):
    """Return the bytes of the catalog's `.mo` file."""
    file = BytesIO()
    write_mo(file, catalog)
    return file.getvalue()


def forms(text):
    """Return a message's id or translation as a tuple, whether or not it has plural forms."""
    return tuple(text) if isinstance(text, list | tuple) else (text,)


def placeholders(text):
    return {(name, spec, conversion) for _, name, spec, conversion in Formatter().parse(text) if name is not None}


def faults(catalog, texts):
    """Yield a line for each translation that is stale or missing, or whose placeholders differ from the English."""
    translations = {forms(message.id): message for message in catalog if message.id}
    wanted = {forms(message.id): message for message in texts if message.id}
    for english, message in translations.items():
        if english not in wanted:
            yield f"stale: {message.id!r} = {message.string!r}"
    for english, source in wanted.items():
        message = translations.get(english)
        if message is None or message.fuzzy or not all(forms(message.string)):
            yield f"missing: {source.id!r} ({', '.join(place for place, _ in source.locations)})"
            continue
        # The last form serves for any number, so it needs the plural's placeholders. Another may have the singular's.
        *others, last = map(placeholders, forms(message.string))
        allowed = [placeholders(form) for form in english]
        if last != allowed[-1] or any(each not in allowed for each in others):
            yield f"placeholders differ: {source.id!r} = {message.string!r}"


def update(language, catalog, texts):
    """Make the catalog hold exactly `texts`, and write both of its files."""
    catalog.update(texts, no_fuzzy_matching=True, update_creation_date=False)
    for message in catalog:
        message.flags.discard("python-format")  # Babel takes "95% interval" for one, and then msgfmt refuses the file
    with po_path(language).open("wb") as file:
        write_po(file, catalog, width=0, ignore_obsolete=True, include_lineno=False)
    po_path(language).with_suffix(".mo").write_bytes(compiled(catalog))


def main():
    texts, unreadable = survey()
    found = [f"not a fixed text: {place}" for place in unreadable]
    for language in LANGUAGES:
        catalog = read_catalog(language)
        found += [f"{language}: {fault}" for fault in faults(catalog, texts)]
        update(language, catalog, texts)
    print(*found or [f"All {len(texts):,} texts are translated."], sep="\n")
    sys.exit(bool(found))


if __name__ == "__main__":
    main()
