"""Secrets that can be told by their own form, such as the prefix that a vendor gives its keys."""

import re
from collections.abc import Iterator

from dshw.redaction import values
from dshw.redaction.rules import Finder, is_inside_a_word, rule
from dshw.redaction.spans import MASK, Span

# What follows one of these is a key if it is long and looks random.
_PREFIXES = """
1//0 ABSK AIza AKCp AKID AKLT ATATT ATBB ATCTT CFPAT- EAAA EAAB EAAC EAAG FLWSECK GOCSPX- GR1348941 HRKU- LTAI NRAK-
NRII- PMAK- SG. ak- amzn.mws. app- bce-v3/ALTAK- bkua_ cfut_ csk- dapi dckr_pat_ doo_v1_ dop_v1_ dor_v1_ dp.pt. dp.st.
dt0c01. eyJrIjoi fc- figd_ fm2_ fo1_ fw_ gho_ ghp_ ghr_ ghs_ ghu_ github_pat_ glagent- glc_ glcbt- gldt- glffct- glft-
glimt- gloas- glpat- glptt- glrt- glrtr- glsa_ glsoat- glwt- gsk_ hf_ hvb. hvs. jina_ key- lin_api_ lsv2_pt_ lsv2_sk_
ms- napi_ nfp_ npm_ ntn_ nvapi- ops_eyJ pat_ pcsk_ phx_ pplx- pscale_ pul- pypi-Ag r8_ re_ rk_live_ rk_test_ rnd_ rpa_
rubygems_ sb_secret_ sbp_ secret_ shpat_ shpca_ shppa_ shpss_ sk- sk.eyJ sk_ sl. sntrys_ sntryu_ sq0atp- sq0csp- squ_
tgp_v1_ tskey- tvly- whsec_ xai- xapp- xkeysib- xoxa- xoxb- xoxc- xoxe- xoxp- xoxr- xoxs- ya29.
"""
# These start names and ids too.
_AMBIGUOUS = frozenset(["ak-", "app-", "fc-", "fw_", "key-", "ms-", "pat_", "re_", "rnd_", "secret_", "dapi", "sl."])
_BODY = re.compile(r"[\w-]{12,}", re.ASCII)
_UNBROKEN = re.compile(r"[A-Za-z0-9]{24}")
_SPELLINGS = frozenset(_PREFIXES.split())
_AWS_ID = re.compile(r"A[KS]IA[A-Z0-9]{16,}")
_ENTRA = re.compile(r"[\w.~-]{3}\dQ~[\w.~-]{31,34}", re.ASCII)
_TELEGRAM = re.compile(r"(?<=\d{8}):(AA[\w-]{30,})", re.ASCII)
_PASSWORD_HASH = re.compile(r"\$[\w./$=]{42,}", re.ASCII)
_JWT = re.compile(r"eyJ[\w-]{10,1024}+\.[\w-]{10,}(?:\.[\w-]*){0,3}(?<!\.)", re.ASCII)


def has_a_vendors_prefix(text: str) -> bool:
    return text.startswith(tuple(_SPELLINGS - _AMBIGUOUS))


def _prefixed(text: str, start: int, end: int) -> Iterator[Span]:
    prefix = text[start:end]
    if prefix not in _SPELLINGS or is_inside_a_word(text, start) or not (body := _BODY.match(text, end, end + 96)):
        return
    if prefix in _AMBIGUOUS and (not _UNBROKEN.search(body[0]) or text[start - 1 : start] in tuple("/._-")):
        return
    is_key = values.looks_random(body[0], 12 if prefix == "LTAI" else 16)
    if is_key or (prefix not in _AMBIGUOUS and _UNBROKEN.search(body[0]) and not body[0].isalpha()):
        whole = _BODY.match(text, end) or body
        yield start, values.token_end(text, whole.end())


def _aws_id(text: str, start: int, _: int) -> Iterator[Span]:
    if not is_inside_a_word(text, start) and (key := _AWS_ID.match(text, start)):
        yield key.span()


def _jwt(text: str, start: int, _: int) -> Iterator[Span]:
    if not is_inside_a_word(text, start) and (token := _JWT.match(text, start)):
        yield token.span()


def _telegram(text: str, start: int, _: int) -> Iterator[Span]:
    if token := _TELEGRAM.match(text, start):
        yield token.span(1)


def _password_hash(text: str, start: int, _: int) -> Iterator[Span]:
    if hashed := _PASSWORD_HASH.match(text, start):
        yield hashed.span()


def _entra(text: str, start: int, _: int) -> Iterator[Span]:
    """Find a Microsoft client secret, whose mark comes after three random characters."""
    if key := _ENTRA.match(text, max(0, start - 3)):
        yield key.span()


def _rest_of_a_masked_key(text: str, start: int, end: int) -> Iterator[Span]:
    """Find the rest of a key that release 0.1.0 masked only up to its first dot."""
    if (last := values.token_end(text, end - 1)) > end + 8:
        yield start, last


def _is_a_token(value: str) -> bool:
    return values.looks_chosen(value) or values.looks_like_a_key(value)


FINDERS: list[tuple[list[str], Finder]] = [
    (sorted({prefix.lower() for prefix in _SPELLINGS}), _prefixed),
    (["akia", "asia"], _aws_id),
    (["eyj"], _jwt),
    ([f"{MASK.lower()}."], _rest_of_a_masked_key),
    (["7q~", "8q~"], _entra),
    rule(["age-secret-key-1"], r"([A-Za-z0-9]{30,})", bool),
    ([":aa"], _telegram),
    rule(["bearer "], r" *([\w.~+/|:-]{7,1024}[\w+/-]+=*)", _is_a_token),
    rule(["slack.com/services/"], r"\w{1,32}/\w{1,32}/([\w-]{16,})", bool),
    rule(["/api/webhooks/"], r"\d{1,32}/([\w-]{16,})", bool),
    rule(["/v2/hook/", "/incomingwebhook/"], r"([\w-]{16,})", bool),
    rule(["?sig=", "&sig=", "signature=", "&sign=", "?code="], r"([\w%+/=-]{16,2048})", values.looks_random),
    (["$2a$", "$2b$", "$2y$", "$5$", "$6$", "$y$"], _password_hash),
    rule(["$apr1$", "$argon2id$", "$argon2i$", "{ssha}", "pbkdf2_sha256$"], r"([\w./$=,+]{24,})", bool),
]
