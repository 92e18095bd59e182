"""The formats of an exported file, for the command and the app alike."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

from dshw_tui.text.i18n import later

if TYPE_CHECKING:
    from dshw.analysis.export.bundle import Bundle

Name = Literal["html", "md", "json", "perfetto"]


class Format(NamedTuple):
    suffix: str
    title: str
    purpose: str


FORMATS: dict[Name, Format] = {
    "html": Format(".html", "HTML", later("one page with a working waterfall, for any browser")),
    "md": Format(".md", "Markdown", later("a transcript, for an issue or a review")),
    "json": Format(".json", "JSON", later("every span with its text, for scripts")),
    "perfetto": Format(".perfetto.json", "Perfetto", later("a timeline, for ui.perfetto.dev")),
}


def format_of(file_name: str) -> Name | None:
    return next((name for name in reversed(FORMATS) if file_name.lower().endswith(FORMATS[name].suffix)), None)


def render(bundle: "Bundle", name: Name) -> Iterator[bytes]:
    from dshw.analysis.export.bundle import bundle_record
    from dshw.analysis.export.perfetto import perfetto_record
    from dshw.base import jsontext
    from dshw_tui.export.text.markdown import markdown
    from dshw_tui.export.text.page import page

    if name in ("html", "md"):
        yield from map(str.encode, page(bundle) if name == "html" else markdown(bundle))
    else:
        yield from (jsontext.dumps(bundle_record(bundle) if name == "json" else perfetto_record(bundle)), b"\n")
