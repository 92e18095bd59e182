"""The formats of an exported file, for the command and the app alike."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from dshw.analysis.export.bundle import Bundle
from dshw.analysis.export.contents import Export, export_record
from dshw.analysis.export.perfetto import perfetto_record
from dshw.base import jsontext
from dshw_tui.export.text.markdown import markdown
from dshw_tui.export.text.page import page
from dshw_tui.text.i18n import later

FormatName = Literal["html", "md", "json", "perfetto", "bundle"]


class Format(NamedTuple):
    suffix: str
    title: str
    purpose: str


FORMATS: dict[FormatName, Format] = {
    "html": Format(".html", "HTML", later("one page with a working waterfall, for any browser")),
    "md": Format(".md", "Markdown", later("a transcript, for an issue or a review")),
    "json": Format(".json", "JSON", later("every span with its text, for scripts")),
    "perfetto": Format(".perfetto.json", "Perfetto", later("a timeline, for ui.perfetto.dev")),
    "bundle": Format(".dshw.zip", "Bundle", later("the logs themselves, to open in dshw and to replay")),
}


def format_of(file_name: str) -> FormatName | None:
    """Return the format that a file's name implies. `.perfetto.json` is tried before `.json`."""
    if file_name.lower().endswith(".zip"):
        return "bundle"
    return next((name for name in reversed(FORMATS) if file_name.lower().endswith(FORMATS[name].suffix)), None)


def render(export: Export | Bundle, name: FormatName) -> Iterator[bytes]:
    """Yield the exported file, piece by piece."""
    if isinstance(export, Bundle):
        yield export.packed()
    elif name == "html":
        yield from page(export)
    elif name == "md":
        yield from map(str.encode, markdown(export))
    else:
        record = export_record(export) if name == "json" else perfetto_record(export)
        yield jsontext.dumps(record)
        yield b"\n"
