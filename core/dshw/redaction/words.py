"""Tells the ordinary words of programs and prose from values that someone chose as a secret."""

import re
from itertools import pairwise

_COMMON_WORDS = """
a access account action active address admin administrator agent algorithm all allowed already an and anonymous
another any anything api app application argument array as async attribute auth authenticated authentication
authorization auto available backend bar base basic baz be bearer because before between blank bool boolean browser
buffer build by bytes cache callback certificate change changed changeme character characters check class client
cluster code column command comment complete component config configuration configured confirm connect connection
console constant constructor container content context control cookie correct create credential credentials current
custom data database db debug default define delete demo deploy deployment description dev developer development
different directory disable disabled display docker document domain dummy dynamic elastic element else email empty
enable enabled encoded encrypted encryption engine enter entry env environment error everything example exists
expected expired export expression external failed fake false feature field file filename first folder foo foobar for
forgot format from frontend function gateway general generate generated generic get github gitlab global google
grafana guest handler hash hashed header hello here hidden host hostname id identifier identity if ignore import in
include incorrect index information input install instance int integer interface internal invalid is item java
javascript jenkins json key keycloak keys keyword kubernetes label language length library license list literal
local localhost location log logging login main manager manual mariadb masked master maximum message method minimum
minio minioadmin missing mock mode model module mongo mongodb must my mysql name namespace needed network never new
nil no none normal not nothing null number object of off old omit on only openai operator option optional options or
oracle origin other output package param parameter params pass passed passphrase passwd password passwords path
pattern pending placeholder plain plaintext platform please plugin policy port postgres postgresql primary private
process prod production profile project prompt property protected protocol provided provider public punctuation pwd
python query question rabbitmq random read readonly redacted redis reference refresh registry rejected release remote
removed replace repository request required reset resource response result return root runtime same sample sandbox
schema script secret secrets secure security select self sensitive server service session set setting settings shared
should simple some something source staging standard static status storage store stored str string strong success
super support symbol system target template temporary test testing text the this timeout to todo token tokens true
type typescript ubuntu unchanged undefined unknown unset update url use user username users valid value values
variable vault verify version warning weak website window windows with without worker workspace wrong yes your
"""
# What code and configuration put where a password could stand.
_IN_PLACE_OF_A_PASSWORD = re.compile(
    r"inherit|nullable|supplied|getpass|(?:var)?char\d*|argon2\w{0,2}|[bs]crypt|pbkdf2|sha-?\d+", re.IGNORECASE
)
COMMON = frozenset(_COMMON_WORDS.split())
_COMMON_PAIRS = frozenset(
    spelling
    for word in COMMON
    for pair in map("".join, pairwise(word))
    for spelling in (pair, pair.upper(), pair.title())
)
_PAIR = re.compile(r"(?=([A-Za-z][A-Za-z0-9]|[0-9][A-Za-z]|[@#!$%^&*?~<>{}].))")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ONLY_WORDS = re.compile(r"[A-Za-z_. -]+")
_SHORTEST_DISTINCTIVE = 6


def words_of(name: str) -> list[str]:
    """Split `dbPassword`, `DB_PASSWORD` or `db password` into lower-case words."""
    return [word.lower() for word in _WORD.findall(name)]


def is_ordinary(value: str) -> bool:
    """Whether the value is made of common words alone, such as `password` or `test_user`."""
    return bool(_ONLY_WORDS.fullmatch(value)) and COMMON.issuperset(words_of(value))


def wordiness(value: str) -> float:
    """The share of neighbouring characters that also stand together in words: about 0.85 for a name, 0.25 for a key."""
    pairs = _PAIR.findall(value)
    return sum(map(_COMMON_PAIRS.__contains__, pairs)) / len(pairs) if len(pairs) > len(value) // 4 else 1


def is_distinctive(value: str) -> bool:
    """Whether the value can be masked wherever it stands without taking ordinary text with it."""
    if len(value) < _SHORTEST_DISTINCTIVE or len(set(value)) <= 3:
        return False
    bare = value.strip(",;:()[]{}")
    return not (is_ordinary(bare) or _IN_PLACE_OF_A_PASSWORD.fullmatch(bare))
