"""Secrets whose name is not beside them, but in a parent or a sibling field, in YAML, JSON, HCL or XML."""

import re
from collections.abc import Iterator
from itertools import islice, takewhile

from dshw.redaction import values
from dshw.redaction.lines import Line, line_at, lines_after, lines_before
from dshw.redaction.names import Kind, kind_of
from dshw.redaction.spans import Span
from dshw.redaction.words import is_ordinary

NAME_FIELD = r"(?i:(?:parameter|option|key|env|variable|secret)?_?(?:name|key)|id|variable|output|label|field|type)"
VALUE_FIELD = r"(?i:(?:parameter|option|string|secret|default|current)?_?value|default|val|plaintext)"

_SCALAR = r"""(?:"([^"\n]{1,4096})"|'([^'\n]{1,4096})'|([^\s"'{\[|>,][^\s"',<}]{0,4096}+))"""
_NAMED_BY = re.compile(
    rf"""(?<![\w-])(?:{NAME_FIELD}["']? {{0,40}}[:=>]? {{0,40}}["']?|resource "|--name \S{{0,32}})$"""
)
_VALUE = re.compile(rf"""(?<![\w/.-])(?:{VALUE_FIELD}["']?[ \t]{{0,40}}[:=>]|string>|--value )[ \t]{{0,40}}{_SCALAR}""")
_NEXT_RECORD = re.compile(r"""[}]|/>|</(?:property|entry|item)>|(?<![\w/-])(?i:name|key|variable)["']? *[:=>]""")
_RECORD_START = re.compile(r"(?s).*(?:[{<]|- (?=\S))")
_OPENS = re.compile(
    r"""["'\]]{0,2} ?(?:[:=：] *(?:[|>][+-]?|<<-?\w+|\(|\\)?(?=\r?\n)"""
    r"""|(?:[:=]|=>)? *"?([\[{])|(?<=\])(?=\r?\n)|>(?=\r?\n))"""
)
_ENTRY = re.compile(rf"""(?:["']?([\w./-]{{1,128}})["']? *[:=](?: +|(?=["'])))?{_SCALAR}""")
_BRACKET = re.compile(r"[\]}]")
_QUOTED_ENTRY = re.compile(r"""(?:["']?([\w.-]{1,64})["']? *[:=] *)?(["'])([^"'\n]{0,4096})\2(?! *:)""")
_IS_VALUE_FIELD = re.compile(VALUE_FIELD)
_SECRET_KIND = re.compile(r"""(?:kind["']?: *["']?Secret|type["']?: *["']?Opaque)(?![\w-])""")
_DATA = re.compile(r"""["']?(?:data|stringData)["']?: *(\{)?""")
_INLINE_DATA = re.compile(r'"(?:data|stringData)": ?\{([^{}\n]{1,16384})\}')
_PRIVATE_MEMBER = re.compile(r"""(?<!\w)(?:[dkpq]|d[pq]|qi)["']?: *["']([\w-]{16,})""")
_RESULT = re.compile(r'"?result"? *[:=] *"([^"\n]{8,256})"')
_REACH, _MOST_CHILDREN, _MOST_LINES = 400, 24, 400

KUBERNETES_CUES = ("kind: secret", 'kind: "secret', 'kind": "secret', 'kind":"secret', "type: opaque", '"opaque"')
MARKER_CUES = ("securestring", '"sensitive": true', '"sensitive":true', "sensitive = true")
WEB_KEY_CUES = ('"kty"', "'kty'", "kty:")
GENERATED_CUES = ('"special":', "special  ", "special =", '"random_password"')


def beside(text: str, start: int, end: int, kind: Kind) -> Iterator[Span]:
    """Yield the value of a record in which `text[start:end]` is the name, as in `name: TOKEN` and `value: …`."""
    if text[start - 1 : start] in "\"' >=/" and _NAMED_BY.search(text, max(0, start - 48), start):
        yield from _value_of_record(text, start, end, kind)


def marked(text: str, start: int, end: int) -> Iterator[Span]:
    """Yield the value of a record that calls itself sensitive."""
    yield from _value_of_record(text, start, end, Kind.SHORT)


def generated(text: str, start: int, end: int) -> Iterator[Span]:
    """Yield what Terraform's `random_password` made, which its state holds near that name or `special`."""
    results = _RESULT.finditer(text, max(0, start - 256), end + 256)
    yield from (result.span(1) for result in results if values.looks_chosen(result[1]))


def web_key(text: str, start: int, end: int) -> Iterator[Span]:
    """Yield the private members of a JSON Web Key."""
    opening, closing = text.rfind("{", max(0, start - 4096), start), text.find("}", end, end + 4096)
    members = _PRIVATE_MEMBER.finditer(
        text, start if opening < 0 else opening, closing if closing > 0 else end + _REACH
    )
    yield from (member.span(1) for member in members)


def _value_of_record(text: str, start: int, end: int, kind: Kind) -> Iterator[Span]:
    following = _NEXT_RECORD.search(text, end, end + _REACH)
    found = _VALUE.search(text, end, end + _REACH)
    if found and not (following and following.start() < found.start()):
        found = _VALUE.match(text, found.start())  # with no limit, which could cut the value
    elif opening := _RECORD_START.match(text, max(0, start - _REACH), start):
        found = _VALUE.search(text, opening.end(), start)
    else:
        return
    if found and _fits(kind, found[found.lastindex or 0], is_quoted=found.lastindex != 3):
        yield found.span(found.lastindex or 0)


def _fits(kind: Kind, value: str, is_quoted: bool) -> bool:
    if not is_quoted and (values.is_code(value) or is_ordinary(value)):
        return False
    return values.fits(kind, value)


def kind_of_child(parent: Kind, name: str) -> Kind:
    """The kind of a field or an item inside something with a secret's name."""
    if not name or _IS_VALUE_FIELD.fullmatch(name):
        return parent
    is_about_it = not kind_of(f"secret_{name}")  # such as its `id` or `user`
    return Kind.NONE if is_about_it else min(parent, Kind.HINT)


def below(text: str, start: int, end: int, kind: Kind) -> Iterator[Span]:
    """Yield the secrets in the block, list or object that the name at `text[start:end]` opens."""
    if not (opens := _OPENS.match(text, end)):
        return
    if opens[1]:
        close = _BRACKET.search(text, opens.end(), opens.end() + 4 * _REACH)
        for item in _QUOTED_ENTRY.finditer(text, opens.end(), close.start() if close else opens.end() + _REACH):
            if _is_child_secret(kind, item[1] or "", item[3], is_quoted=True):
                yield item.span(3)
    elif parent := line_at(text, start):
        for line in islice(lines_after(text, opens.end()), _MOST_CHILDREN):
            is_item = "- " in text[line.start : line.body]
            if line.indent <= parent.indent and not is_item and not opens[0].startswith("]"):
                return
            if entry := _ENTRY.fullmatch(text, line.body, line.end - line.text.endswith(",")):
                group = entry.lastindex or 0
                if _is_child_secret(kind, entry[1] or "", entry[group], is_quoted=group != 4):
                    yield entry.span(group)


def _is_child_secret(parent: Kind, name: str, value: str, is_quoted: bool) -> bool:
    kind = kind_of_child(parent, name)
    return _fits(kind if name else min(kind, Kind.HINT), value, is_quoted)


def kubernetes(text: str, start: int, end: int) -> Iterator[Span]:
    """Yield every value in the data of a Kubernetes Secret, whatever its name."""
    if not _SECRET_KIND.search(text, max(0, start - 8), end + 2):
        return
    for inline in _INLINE_DATA.finditer(text, max(0, start - 4096), end + 4096):
        yield from (entry.span(3) for entry in _QUOTED_ENTRY.finditer(text, *inline.span(1)) if entry[3])
    if not (own := line_at(text, start)):
        return

    def is_inside(line: Line) -> bool:
        if not line.text and "---" in text[line.start : line.end]:  # another document
            return False
        return line.indent > own.indent or (line.indent == own.indent and not line.text.lstrip('"').startswith("kind"))

    above = list(takewhile(is_inside, islice(lines_before(text, own), _MOST_LINES)))
    in_data = False
    for line in [*reversed(above), *takewhile(is_inside, islice(lines_after(text, end), _MOST_LINES))]:
        if line.indent == own.indent:
            in_data = bool(_DATA.fullmatch(line.text))
        elif in_data and (entry := _ENTRY.fullmatch(text, line.body, line.end - line.text.endswith(","))):
            group = entry.lastindex or 0
            if not values.is_placeholder(entry[group]):
                yield entry.span(group)
