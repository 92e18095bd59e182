"""What a name, such as `DB_PASSWORD_PROD` or `visionKey`, says about the value that it is given."""

import re
from enum import IntEnum
from functools import lru_cache

from dshw.redaction.words import words_of


class Kind(IntEnum):
    """How surely a name marks a secret. The higher the kind, the less its value has to look like one."""

    NONE = 0
    KEY = 1  # `visionKey`, `tokens`: the value must look random
    HINT = 2  # `auth`, `password_ann`: it must look like a password that someone chose
    SECRET = 3  # `api_key`, `token`
    SHORT = 4  # `pass`, `pwd`, which have other meanings too
    PASSWORD = 5
    EVERYTHING = 6  # the data of a Kubernetes Secret, down to its last field


# Every name of a secret holds one of these.
CUES = (
    *("pass", "pasw", "psw", "pssw", "pw", "psk", "secret", "token", "key", "cred", "auth", "bearer", "cookie"),
    *("salt", "pepper", "mnemonic", "license", "sessid", "sessionid", "_api", "_pat", "_pin", "pin=", "pin:"),
    *("_sk", "sk=", "sk:", "sk =", "_ak", "ak="),
)

_CHINESE_PASSWORD = ("密码", "密碼", "口令", "授权码", "授權碼", "暗号", "提取码")
_CHINESE_SECRET = ("密钥", "秘钥", "密鑰", "金鑰", "密匙", "私钥", "令牌", "凭证", "凭据", "激活码")
_CHINESE_LOGIN = ("账号", "帐号", "账户", "登录", "登陆")
CHINESE = re.compile("|".join(_CHINESE_PASSWORD + _CHINESE_SECRET + _CHINESE_LOGIN))


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_PASSWORD = re.compile(
    r"[a-z]*(?:pa?ss?wo?r?d|pass(?:phrase|code|wort))|(?:require|store|key|ssh)pass|masterauth|mnemonic"
)
_SHORT = re.compile(
    r"(?!(?:by|com|sur|over|under|tres|low|high|band|multi|encom|ask|sub|old)p)([a-z]*?)(?:pass|pwd?|psk)"
)
_KEY = re.compile(r"(?!(?:mon|don|tur|hoc|joc|whis|hot)key)([a-z]*)key(s?)")
_SECRET = re.compile(r"[a-z]*(?:secret|token)|credentials?|authorization|cookie")
_HINTS = _set("auth passwords secrets creds cred pin")
_WEAK = _set("ak api authentication bearer license tokens salt pepper pat sk sessionid jsessionid phpsessid")
_ACCOUNTS = _set(
    "admin app bind db database ftp login mail email mongo mysql pg proxy redis root smtp sql ssh user wifi"
)
_SECRET_KEY_KINDS = _set(
    "access account activation admin aes api app application auth client consumer crypto decryption deploy encrypt"
    " encryption hmac jwt licence license master preshared priv private recovery root secret security service shared"
    " sign signing subscription unseal webhook"
)
# A key or token that is made to be shown, or that only finds something.
_PUBLIC_KINDS = _set(
    "cache change cancellation continuation dedup dedupe foreign gpg hash host idempotency index lock lookup map next"
    " object page pagination partition pgp pub public publishable range request row s sort storage sync translation"
    " unique"
)
# After the secret's word, these say which secret is meant.
_QUALIFIERS = _set(
    "admin b backup base current data default dev development encoded hex live local main new old plain plaintext"
    " previous primary prod production qa raw ro root rw sandbox secondary stage staging str string test text uat v"
    " val value"
)
# And these say that the value is something about a secret.
_ABOUT = _set(
    "age alg algorithm alias arn at attempts bits button chars class code column command count date description"
    " digest dir directory enabled encoding endpoint env err error expiration expires expiry field file filename files"
    " fingerprint flag flags format header help hint host id identifier ids index input kind label len length lifetime"
    " limit location manager max message method min mode msg name names param path pattern placeholder policy port"
    " prefix prompt provider re ref regex regexp required scheme scope size sock source status store strength suffix"
    " time timeout title ttl type types uri url usage user username var version"
)
_QUESTIONS = _set("has is use allow enable forgot no require show need needs ask prompt max min num")


@lru_cache(maxsize=8192)
def kind_of(name: str) -> Kind:
    if name.endswith(_CHINESE_PASSWORD):
        return Kind.PASSWORD
    if name.endswith(_CHINESE_SECRET):
        return Kind.SECRET
    words = words_of(name)
    if words[1:] and words[0] in _QUESTIONS and words[-1] != "pass":
        return Kind.NONE
    for index in reversed(range(len(words))):
        if words[index] == "api" and words[index + 1 :]:  # `MAPS_API` may be a key, but `api_trace` is not
            continue
        if kind := _kind_of_word(words[index], words[index - 1] if index else "", name.isupper()):
            after = words[index + 1 :]
            if _QUALIFIERS.issuperset(after):
                return Kind.HINT if after and kind is Kind.SHORT and not name.isupper() else kind
            if words[index:] == ["secret", "id"]:  # Vault's is the secret itself
                return Kind.KEY
            if words[-1] in _ABOUT:
                return Kind.NONE
            if len(after) > 3:
                return Kind.KEY
            return Kind.HINT if kind is Kind.PASSWORD or (kind >= Kind.SECRET and name.isupper()) else Kind.KEY
    return Kind.NONE


def _kind_of_word(word: str, before: str, is_variable: bool) -> Kind:
    if _PASSWORD.fullmatch(word):
        return Kind.PASSWORD
    if short := _SHORT.fullmatch(word):
        owner = short[1] or before
        return (
            Kind.PASSWORD
            if owner in _ACCOUNTS
            else Kind.SHORT
            if is_variable or not owner or word == "psk"
            else Kind.HINT
        )
    if key := _KEY.fullmatch(word):
        owner = key[1] or before
        if owner in _SECRET_KEY_KINDS and not key[2]:
            return Kind.SECRET
        return Kind.NONE if owner in _PUBLIC_KINDS else Kind.KEY
    if _SECRET.fullmatch(word):
        return Kind.NONE if word == "token" and before in _PUBLIC_KINDS else Kind.SECRET
    return Kind.HINT if word in _HINTS else Kind.KEY if word in _WEAK else Kind.NONE


def kind_of_variable(name: str) -> Kind:
    """Return the kind of an environment variable's name. There, `STRIPE_KEY` is a secret whatever its value."""
    kind = kind_of(name)
    return Kind.SECRET if kind is Kind.KEY and name.isupper() and name.endswith("_KEY") else kind
