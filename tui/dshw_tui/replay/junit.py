"""Replays' results as JUnit XML, which CI servers show as tests."""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from msgspec.structs import replace

from dshw.base.text import clean
from dshw.redaction import Redactor
from dshw.replay.results import ReplayResult
from dshw.secrets.family import memory_of_logs
from dshw.settings import Config
from dshw_tui.replay import text
from dshw_tui.text.i18n import explain
from dshw_tui.text.lines import text_of

_NOT_IN_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")


def junit(results: Sequence[ReplayResult], config: Config) -> bytes:
    """A divergence is a failure. A recording that could not be replayed in full is an error, and never a skip."""
    suite = Element("testsuite", name="dshw replay")
    redactor = Redactor.from_config(config)
    for result in (_redacted(each, redactor) for each in results):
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


def _redacted(result: ReplayResult, redactor: Redactor) -> ReplayResult:
    """CI publishes the file. Values are masked whole, before a cut can make a secret look like none."""
    found = result.divergence
    if found and result.log:
        redactor = redactor.remembering(memory_of_logs([result.log]))
    found = found and replace(found, recorded=redactor.value(found.recorded), replayed=redactor.value(found.replayed))
    return replace(result, divergence=found, problem=result.problem and result.problem.masked(redactor.text))


def _legal(said: str) -> str:
    return _NOT_IN_XML.sub("\ufffd", clean(said))
