"""What a value looks like: a placeholder, a piece of code, a password that someone chose, or a random key."""

import re
from collections.abc import Iterator

from dshw.redaction.names import Kind, kind_of
from dshw.redaction.spans import MASK, Span
from dshw.redaction.words import is_ordinary, wordiness

_SAMPLE = 96  # how much of a value is judged, so that the work at any one place is bounded
_WORDY = 0.55
_HEX = re.compile(r"(?:0x)?(?=[0-9-]*[a-f])(?=[a-f-]*[0-9])[0-9a-f-]{16,}", re.IGNORECASE)
_UUID = re.compile(r"(?i)(?:[a-z]+[_:/-])*[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")  # as in `session-…`
_KEY_CHARACTERS = re.compile(r"[!-~]+")
_PLACEHOLDER = re.compile(
    r"\$\{.*|\$\(.*|#?\{\{.*|<%.*|\$env:.*|#?\{[\w.:!\[\]'\"() -]*\}.*"
    r"|<[^<>]*>(?:\W.*)?|\[[A-Za-z _:.-]*\](?:\W.*)?|\([a-z ]*\)?"
    r"|%(?:\(\w+\))?[sdrv].{0,3}|%\w+%|@\w+@|__\w+__|\W+|.*(?:\*{3}|\.{3}|…|•{3}).*|[xX]{3,}|(?:\w+[_-])?(?:x{6,}|X{6,})"
    r"|(?i:none|null|nil|true|false|yes|no|undefined|n/a|(?:your|insert|enter|replace)[ _-].*|.*[ _-]here)|![A-Za-z]+",
    re.DOTALL,
)
_VARIABLE = re.compile(
    r"\$(?:[A-Z_][A-Z0-9_]*|\d|[a-z]+(?:_[a-z0-9]+|[A-Z][a-z]+)+)(?![\w@#!%^&*$]).*|\$\w+(?:->|\[).*"
)
_CALL = re.compile(
    r"[!&*(\[{]*(?:[a-z_$][A-Za-z_$]*\d{0,3}[a-z]*|[A-Z][a-z]+(?:[A-Z][a-z]+)+|[a-z0-9_]+|[A-Za-z_]\w*(?:[?.:]+\w+)+)"
    r"(?:[(\[]|<[A-Za-z])"
)
_WHOLE_CALL = re.compile(
    r"[A-Za-z_][\w.]*[(\[](?:.*[)\]]|\d|\w{0,3})|/[\^\\(\[@].*|\w+\(\*.*|@[a-z_.]+(?:\(.*)?|\{\w+:.*|\w+(?:\|\w+){2,};?"
    r"|.*(?:\\[xU][0-9a-f]{2}|\(\?[:a-zP]|\[\^|\\[swdW][*+?)\]]|\.\*[?$)]|&(?:[lg]t|#\d+);|</[a-z]+>).*"
)  # or a regular expression, bytes or markup
_MEMBER = re.compile(r"[!&*(\[]*[A-Za-z_$][\w$]*(?:(?:[?!]?\.|->|::)#?[A-Za-z_$][\w$]*)+[!)\]]*")
_PLACE = re.compile(
    r"(?:~|\.{1,2})?/[\w.@~-]+(?:/[\w.@~-]*)*|[A-Za-z]:[\\/].*|[a-z+]{2,16}://.*|arn:.*|[\w.-]+(?:/[\w.-]+)+"
)
_TERM = re.compile(
    r"(?i)(?:(?:sha|md|utf|base|aes|des|rsa|ed|ec|x|pkcs|pbkdf|argon|oauth|ipv|tlsv?|sslv?|https?|u?int|float|latin|crc"
    r"|iso|rfc|pep|win|python|ntlmv?|wpa|hs|rs|es|cp|bip|krb|sigv|v|ucs)[_-]?\d[\d.]*[a-z]{0,3}"
    r"|\d+(?:bits?|bytes?|ms|px|th))"
    r"(?:[_/-]\w+)*|[\w.+-]+@[a-z][\w-]*\.[a-z.]{2,}|[\w-]+\.[a-z]{1,5}(?::\d+)*"
    r"|(?:[a-z-]+-)?\d{4}-\d\d-\d\d\S*|(?-i:[A-Z]{2,5}-\d{1,3})"
    r"|[a-z][\w.-]*:\d{2,5}|[a-z]{2}(?:-[a-z]+){1,2}-\d[a-z]?|[a-z]+(?:\.[a-z]+)+#\w+|(?:0x|U\+)[0-9a-f]{1,8}|\d\*.*"
)
_CHOSEN = re.compile(r"(?=.*[A-Za-z])(?=.*(?:[0-9]|[@#!$%^&*+?~].|[A-Z].*[!#$]$|[#$]$))[!-~]{6,}")
_JOINED_WORDS = re.compile(r"[A-Za-z]+\d{0,2}(?:[_.:/-]+[A-Za-z]+\d{0,2})+|[a-z]+\d?(?:[A-Z][a-z]{2,}\d?)+")
_MORE_OF_A_TOKEN = re.compile(r"(?:\.\w{1,3}(?=\.))?[.+/:~|$_-]{1,2}([A-Za-z0-9]+)=*")
_NUMBERED_NAME = re.compile(r"[a-z]{3,}(?:[A-Z][a-z]{2,})*\d")
_ITEM = re.compile(r"[^,]+")


def looks_random(value: str, shortest: int = 16) -> bool:
    """Whether the value is hexadecimal, or too little of it can be read as words for it to be a name."""
    value = value[:_SAMPLE]
    if len(value) < shortest or len(set(value)) < 6 or not _KEY_CHARACTERS.fullmatch(value):
        return False
    if "ABCDEFGHIJKLMNOPQRSTUVWXYZ" in value.upper():  # an alphabet
        return False
    return bool(_HEX.fullmatch(value)) or wordiness(value) < _WORDY


def looks_like_a_key(value: str) -> bool:
    """Whether the value is random, and neither code nor a path."""
    return looks_random(value) and not is_code(value) and not is_place(value) and not is_placeholder(value)


def looks_chosen(value: str) -> bool:
    """Whether the value mixes letters with digits or signs as passwords do, and is no term such as `sha256`."""
    value = value[:_SAMPLE]
    if not _CHOSEN.fullmatch(value):
        return value.isalpha() and (looks_random(value, 12) or (looks_random(value, 8) and wordiness(value) < 0.35))
    if is_placeholder(value) or is_code(value) or is_place(value):
        return False
    if _TERM.fullmatch(value) or value.rstrip(";").endswith(("++", "--")):
        return False
    return not _JOINED_WORDS.fullmatch(value) or looks_random(value, 8)


def is_a_passphrase(value: str) -> bool:
    """Whether the value is several lower-case words that do not read as a description."""
    words = value[:_SAMPLE].split(" ")
    are_words = len(words) > 2 and value.islower() and all(len(word) > 2 and word.isalpha() for word in words)
    return are_words and sum(map(is_ordinary, words)) <= len(words) // 4


def is_a_numbered_name(value: str) -> bool:
    """Whether the value is like `parent2`. So is `hunter2`, which only the word for a password can tell."""
    return bool(_NUMBERED_NAME.fullmatch(value))


def is_placeholder(value: str) -> bool:
    value = value[:_SAMPLE]
    if value.startswith("$") and (_VARIABLE.fullmatch(value) or is_ordinary(value[1:]) or len(value) < 6):
        return True
    return MASK in value or bool(_PLACEHOLDER.fullmatch(value))


def is_code(value: str) -> bool:
    value = value[:_SAMPLE]
    if _MEMBER.fullmatch(value):
        return not looks_random(value, 10)
    call = _CALL.match(value)
    return bool(call and wordiness(call[0]) >= _WORDY) or bool(_WHOLE_CALL.fullmatch(value))


def is_place(value: str) -> bool:
    """Whether the value is a path or an address. Base64 has slashes too, but no words between them."""
    if not _PLACE.fullmatch(value := value[:_SAMPLE]):
        return False
    parts = value.split("/")
    has_words = any(len(part) > 2 and part.islower() and is_ordinary(part) for part in parts)
    return ":" in value or "." in value or has_words or not any(looks_random(part, 6) for part in parts)


def fits(kind: Kind, value: str) -> bool:
    """Whether a literal value is a secret, given the kind of its name."""
    if not value or not kind:
        return False
    if kind is Kind.KEY:
        return looks_like_a_key(value) and not _UUID.fullmatch(value)
    if kind is Kind.PASSWORD:
        return not is_placeholder(value) and not _is_about_a_password(value)
    if looks_chosen(value):
        return kind is Kind.SHORT or (not is_a_numbered_name(value) and (kind is Kind.HINT or len(value) >= 8))
    if kind is Kind.HINT and value.isdigit():
        return 6 <= len(value) <= 9 and not value.endswith("000")  # a PIN, and not a time or a limit
    if kind is Kind.HINT or is_placeholder(value) or is_code(value) or is_place(value) or " " in value:
        return False
    if kind is Kind.SHORT:
        return len(value) >= 6 and not is_ordinary(value)
    return (len(value) >= 12 and value.isdigit()) or looks_like_a_key(value)


def _is_about_a_password(value: str) -> bool:
    """Whether the value is a label, a message or a field's name, such as `Enter your password`."""
    words = value[:_SAMPLE].rstrip(":.!? ").split()
    if len(words) > 1:
        return not value.isascii() or any(kind_of(word) is Kind.PASSWORD for word in words) or is_ordinary(value)
    return not words or "密码" in value or names_a_password(words[0])


def names_a_password(value: str) -> bool:
    """Whether the value only stands for one, as in `user:password@host`."""
    return is_ordinary(value) and kind_of(value) >= Kind.SHORT


def token_end(text: str, end: int) -> int:
    """Where a key that reaches `end` really ends: `id.secret` is one key, but `key.json` is a file."""
    while (more := _MORE_OF_A_TOKEN.match(text, end)) and looks_random(more[1], 6):
        end = more.end()
    return end


def items_of(text: str, start: int, end: int) -> Iterator[Span]:
    """Split a list of keys at its commas, so that each is counted and remembered by itself."""
    items = [item.span() for item in _ITEM.finditer(text, start, end)]
    if len(items) > 1 and looks_random(text[slice(*items[0])]):
        yield from (item for item in items if item[1] - item[0] > 3)
    else:
        yield start, end
