"""Secrets that are given to a name: in the environment, a config file, a header, an option or a literal in code."""

import re
from collections.abc import Iterator

from dshw.redaction import values
from dshw.redaction.lines import line_at
from dshw.redaction.names import Kind, kind_of, kind_of_variable
from dshw.redaction.spans import Span
from dshw.redaction.words import is_ordinary, words_of

_TYPE = r"(?:: ?[\w&'\[\]|. ]{1,32}?| [Ss]tring|\[\d*\])(?= ?= ?[\"'])"
_SIGN = re.compile(
    rf"""(?:["'`]\]?\)?|\*\*|{_TYPE})?"""
    rf"""(?:[ \t]{{0,80}}+(?P<sign>(?:\|\||\?\?|(?<= )or)(?= ["'])|:=|=>|\?=|<-"""
    r"""|=(?![=~])|:(?!:)|：|\||│)(?:\*\*(?= ))?"""
    r"""|(?P<call>(?<=["']) ?, ?(?=["'])|\((?=["']))|(?P<tag>>(?:<!\[CDATA\[)?)|(?P<space>[ \t]))[ \t]{0,80}+"""
    r"""(?:--body |!!\w{1,8} )?"""
)
_SCHEME = r"(?:(?i:bearer|basic|token|apikey|bot|key|ssws|ntlm|negotiate|oauth) +(?=[^\s=:]))?"
# A quote that a letter follows is part of the value: it was escaped, or is the other kind.
_QUOTED = re.compile(
    rf"""(?:[bruNL@]|\w{{0,16}}(?:Str|String|from)\()?(["'`])(?:\1\1)?{_SCHEME}"""
    r"""((?>(?:(?!\1).){0,4096})(?:\1(?=[\w!@#$%^*])(?>(?:(?!\1)\S){1,64})(?=\1)){0,2})\1"""
)
_CURLY_QUOTED = re.compile(r"([“‘「])([^\n“”‘’「」]{1,256})[”’」]")
_BARE = re.compile(rf"""{_SCHEME}((?>(?:[!#-&(-_a-~]|(?<=\w)["'](?=\w)){{1,256}}))""", re.ASCII)
_REST = re.compile(r"[!#-&(-_a-~]*")
_FIELD_END = re.compile(r"[&;,](?=[\w.-]+=(?![=,]|$)|[A-Za-z_]{3,16}=?$|$)|&&|\|\||</|[;,]?\\$|[;,]$")
_LINE_END = re.compile(r"""[ \t]*(?:\r|$|[ \t]#|["'](?:[,}\]]|\r?$))""", re.MULTILINE)
_MORE_WORDS = re.compile(r"(?: [a-z]{2,16}){2,23}")
_PHRASE = re.compile(r"(?i)(?:phrase|mnemonic)$")
_FALLBACK = re.compile(
    r"""\$\{[\w.]+:[-=]?+(?!\?)([^${}]+)\}|[\w.]+(?:[(\[]["']\w+["'][)\]])? (?:\|\||\?\?|or) ["']([^"'\n]+)["']"""
)
_COMPARED = re.compile(r"""\)? ?(?:[=!]==? ?|\.equals\()(["'])([^\s"']{6,256})\1""")
_OPEN_QUOTE = re.compile(r"""["']{1,3}([\w+/=.-]{16,4096})\\?\r?$""", re.MULTILINE)
_OPTION = re.compile(r"--|-[A-Z][a-z]")
_COOKIES = re.compile(r"[\"']?[\w.$-]{1,64}=[^=]")
_IDENTIFIER = re.compile(r"[A-Za-z_$][A-Za-z_$]*\d?")
_STATEMENT = re.compile(r"(?<!\w)(?:ENV|ARG|setx?|setenv|export|#define|set -\w+|SET) +$")
_LONGEST_GUTTER = 192
_DEFAULT_PASSWORDS = frozenset(
    ["admin", "changeme", "elastic", "example", "guest", "minioadmin", "mysql", "oracle", "postgres", "redis", "root"]
)


def assigned(text: str, start: int, end: int, kind: Kind) -> Iterator[Span]:
    """Yield the value that follows the name at `text[start:end]`, if it is a secret."""
    if kind is Kind.PASSWORD and (compared := _COMPARED.match(text, end)) and values.fits(Kind.SHORT, compared[2]):
        yield compared.span(2)
    elif text.startswith("${", start - 2) and (default := _FALLBACK.match(text, start - 2, start + 256)):
        if values.fits(kind, default[1]):
            yield default.span(1)
    elif (sign := _SIGN.match(text, end)) and not _only_looks_assigned(text, start, end, sign):
        name = text[start:end]
        if sign["space"] or sign["call"] or sign["sign"] in ("|", "│"):
            kind = _kind_without_a_sign(text, start, name, kind, sign)
        yield from _value_after(text, start, name, kind, sign)


def _only_looks_assigned(text: str, start: int, end: int, sign: re.Match[str]) -> bool:
    """Whether this is a test's result, a union of types, part of an ARN, or a cookie header, which has its own rule."""
    name = text[start:end]
    return (
        (name == "PASS" and sign[0] == ": ")
        or (sign["sign"] == "|" and text[end] in "\"'")
        or (sign[0] == ":" and "arn:" in text[max(0, start - 64) : start])
        or ("cookie" in name.lower() and bool(_COOKIES.match(text, sign.end())))
    )


def _value_after(text: str, start: int, name: str, kind: Kind, sign: re.Match[str]) -> Iterator[Span]:
    quoted = _QUOTED.match(text, sign.end()) or _CURLY_QUOTED.match(text, sign.end())
    if quoted and _is_quoted_secret(name, kind, quoted, sign):
        yield from values.items_of(text, *quoted.span(2))
    elif fallback := _FALLBACK.match(text, quoted.start(2) if quoted else sign.end(), sign.end() + 256):
        if values.fits(kind, fallback[fallback.lastindex or 0]):
            yield fallback.span(fallback.lastindex or 0)
    elif (begun := _OPEN_QUOTE.match(text, sign.end())) and values.looks_like_a_key(begun[1]):
        yield begun.span(1)  # the string goes on, or was cut
    elif not quoted and (bare := _BARE.match(text, sign.end())):
        yield from _bare_secret(text, start, name, kind, sign, bare)


def _kind_without_a_sign(text: str, start: int, name: str, kind: Kind, sign: re.Match[str]) -> Kind:
    """Return the kind after a space, comma or bracket.

    These seldom assign, so the value must look more like a secret.
    """
    if sign["call"]:
        if kind < Kind.SECRET:  # as in a list of constants
            return Kind.KEY
        if kind is Kind.PASSWORD and (name.isupper() or name.startswith("--") or "set" in words_of(name)):
            return kind
    elif sign["space"] and (_OPTION.match(name) or _is_set_by_a_statement(text, start, name)):
        return kind
    elif sign["space"] and kind is Kind.PASSWORD and text.startswith(("'", '"'), sign.end()):  # as in Gradle
        return kind if _starts_its_line(text, start) and text[start - 1 : start] not in ("'", '"') else Kind.HINT
    return Kind.HINT if kind >= Kind.SHORT or (kind >= Kind.HINT and not name.isalpha()) else Kind.KEY


def _is_set_by_a_statement(text: str, start: int, name: str) -> bool:
    is_a_word = name.isalpha() and not name.isupper()  # as in "set password rules"
    return not is_a_word and bool(_STATEMENT.search(text, max(0, start - 24), start))


def _is_quoted_secret(name: str, kind: Kind, quoted: re.Match[str], sign: re.Match[str]) -> bool:
    value = quoted[2]
    if value.startswith((" ", ",", ")")) or (quoted[1] == "`" and " " in value):  # the quote closed a string
        return False
    if value.startswith('{"'):  # JSON, whose own fields are judged
        return False
    if sign["call"] and (
        is_ordinary(value) or (value.isupper() and not values.looks_random(value)) or value.startswith("-")
    ):
        return False
    if _is_variable(name, sign) and kind_of_variable(name) is Kind.SECRET:
        return _fits_a_variable(value)
    if kind is Kind.SECRET and "secret" in words_of(name) and sign["sign"]:  # often a phrase, as a password is
        is_a_phrase = words_of(name)[-1] == "secret" and value.islower() and 0 < value.count(" ") < 4
        return values.fits(Kind.PASSWORD if is_a_phrase else Kind.SHORT, value) or values.fits(kind, value)
    return values.fits(kind, value) or (kind is Kind.SHORT and bool(sign["sign"]) and values.is_a_passphrase(value))


def _is_variable(name: str, sign: re.Match[str]) -> bool:
    return name.isupper() and sign[0] == "="


def _fits_a_variable(value: str) -> bool:
    return len(value) >= 6 and not values.is_placeholder(value) and not values.is_place(value)


def _bare_secret(
    text: str, name_start: int, name: str, kind: Kind, sign: re.Match[str], bare: re.Match[str]
) -> Iterator[Span]:
    start, value = bare.start(1), _trimmed(bare[1])
    end = start + len(value)
    if len(value) < (16 if kind is Kind.KEY and not name.isupper() else 3):
        return
    if values.is_code(value) and (not _is_variable(name, sign) or any(map(is_ordinary, words_of(value)[:2]))):
        return
    if sign["tag"]:
        value = value.partition("<")[0]
        end = start + len(value)
        is_secret = text.startswith(("<", "]]>"), end) and values.fits(kind, value)
    elif _PHRASE.search(name) and (words := _passphrase_end(text, name_start, sign, end, value)):
        is_secret, end = True, words  # after any other variable, the words may be a command
    elif _is_variable(name, sign) and not (text.startswith((",", ")"), end) and _IDENTIFIER.fullmatch(value)):
        is_secret = _is_variable_secret(kind_of_variable(name), value)
    elif kind >= Kind.SHORT and sign[0] == "=" and name_start and text[name_start - 1] in "?&;":  # never code
        is_secret = not (values.is_placeholder(value) or values.is_place(value) or values.names_a_password(value))
    elif kind >= Kind.SECRET and _is_a_setting(text, name_start, name, sign, end):
        is_secret = _is_setting_secret(kind, value, name, sign)
    elif kind is Kind.PASSWORD and (words := _passphrase_end(text, name_start, sign, end, value)):
        is_secret, end = True, words
    else:
        is_a_name = value.isidentifier() and text.startswith((";", ",", ")"), end) and not values.looks_random(value, 8)
        is_secret = not is_a_name and _is_inline_secret(kind, value)
    if is_secret:
        if len(value) == 256 and (rest := _REST.match(text, end)):
            end = rest.end()
        yield from values.items_of(text, start, end)


def _trimmed(value: str) -> str:
    """Cut a run of characters where the next field starts, and drop the punctuation that follows it."""
    if field_end := _FIELD_END.search(value):
        value = value[: field_end.start()]
    value = value.removesuffix("]]>")
    for opening, closing in ("()", "[]", "{}", "()"):
        if value.endswith(closing) and opening not in value:
            value = value.rstrip(closing)
    return value.rstrip(".:") if value.count(".") < 3 else value


def _is_variable_secret(kind: Kind, value: str) -> bool:
    if kind is Kind.PASSWORD:
        return not values.is_placeholder(value)
    return _fits_a_variable(value) if kind >= Kind.SECRET else values.fits(kind, value.partition(",")[0])


def _is_a_setting(text: str, start: int, name: str, sign: re.Match[str], end: int) -> bool:
    """Whether the value is written as in a config file, an option or a query, where a bare word is no variable."""
    if name.startswith("-") or (sign[0] == "=" and start and text[start - 1] in "?&;"):
        return True
    if sign["space"]:
        return True  # after `ENV` or the like
    if not _LINE_END.match(text, end):
        return sign[0] == "=" and text.startswith((" ", ";", "&", '"', "'"), end)
    return sign[0] == "=" or _starts_its_line(text, start)


def _starts_its_line(text: str, start: int) -> bool:
    """Whether only a gutter is before `start`, in its line or in the string that a quote has opened."""
    earliest = max(0, start - _LONGEST_GUTTER)
    opening = max(text.rfind(sign, earliest, start) for sign in "\"'\n") + 1
    if opening and (inner := line_at(text[opening : start + 1], 0)) and inner.body >= start - opening:
        return True
    line = line_at(text, start)
    return line is not None and line.body >= start


def _is_setting_secret(kind: Kind, value: str, name: str, sign: re.Match[str]) -> bool:
    if not _IDENTIFIER.fullmatch(value):
        return (not values.is_place(value) and values.fits(Kind.SHORT if name.isupper() else kind, value)) or (
            kind is Kind.PASSWORD and value.isdigit()
        )
    if values.looks_chosen(value) and not kind_of(value):
        return kind is not Kind.SECRET or values.looks_random(value, 8)
    if name.startswith(("self.", "this.")) or (kind is Kind.SECRET and not (name.isupper() and sign["sign"] == ":")):
        return kind is Kind.SECRET and "secret" in words_of(name) and sign["sign"] == ":" and _is_a_made_up_word(value)
    if len(value) < 6 and (sign[0] == ":" or (sign["space"] and name.startswith("-"))):  # "pass --password to log in"
        return False
    return (value in _DEFAULT_PASSWORDS and kind is Kind.PASSWORD) or _is_a_made_up_word(value)


def _is_a_made_up_word(value: str) -> bool:
    """Whether a bare word is likelier a password than a variable or a type."""
    is_one_word = value.islower() and "_" not in value
    if is_one_word:
        return len(value) >= 5 and not is_ordinary(value) and not values.is_placeholder(value)
    is_a_name = value.isupper() or any(is_ordinary(word) or kind_of(word) for word in words_of(value))
    return values.looks_random(value, 8) or (len(value) >= 6 and not is_a_name)


def _passphrase_end(text: str, start: int, sign: re.Match[str], end: int, value: str) -> int:
    """Return where a setting of several lower-case words ends, or 0 if they read as a description."""
    if (
        sign["sign"]
        and value.islower()
        and (more := _MORE_WORDS.match(text, end))
        and _LINE_END.match(text, more.end())
    ):
        return more.end() if values.is_a_passphrase(value + more[0]) and _starts_its_line(text, start) else 0
    return 0


def _is_inline_secret(kind: Kind, value: str) -> bool:
    if _IDENTIFIER.fullmatch(value) and not values.looks_random(value, 12):
        return kind is Kind.PASSWORD and values.looks_chosen(value) and not kind_of(value)
    if kind >= Kind.SHORT:
        return values.looks_chosen(value) or (value.isdigit() and len(value) >= 6)
    return values.fits(kind, value.partition(",")[0])
