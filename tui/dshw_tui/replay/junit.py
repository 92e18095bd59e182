"""Replays' results as JUnit XML, which CI servers show as tests."""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from dshw.base.text import clean
from dshw.replay.results import ReplayResult
from dshw_tui.replay import text
from dshw_tui.text.i18n import explain
from dshw_tui.text.lines import text_of

_NOT_IN_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")


def junit(results: Sequence[ReplayResult]) -> bytes:
    """A divergence is a failure. A recording that could not be replayed in full is an error, and never a skip."""
    suite = Element("testsuite", name="dshw replay")
    for result in results:
        name = _legal(text.name_of(result))
        case = SubElement(suite, "testcase", classname="replay", name=name, time=f"{result.seconds:.3f}")
        if result.divergence and not result.ok:
            said = SubElement(
                case, "failure", type=result.divergence.what, message=_legal(text.where(result.divergence))
            )
        elif result.problem:
            said = SubElement(case, "error", type=result.problem.code, message=_legal(explain(result.problem)))
        else:
            said = SubElement(case, "system-out")
        said.text = "\n".join(_legal(text_of(line)) for line in text.details(result, whole=False))
    counts = {"tests": "testcase", "failures": "*/failure", "errors": "*/error"}
    totals = {name: str(len(suite.findall(path))) for name, path in counts.items()}
    suite.attrib |= totals | {"skipped": "0", "time": f"{sum(result.seconds for result in results):.3f}"}
    root = Element("testsuites", totals)
    root.append(suite)
    indent(root)
    written: bytes = tostring(root, "utf-8", xml_declaration=True)
    return written + b"\n"


def _legal(said: str) -> str:
    return _NOT_IN_XML.sub("\ufffd", clean(said))
