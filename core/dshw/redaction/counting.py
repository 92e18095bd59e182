"""Counts the different secrets among the strings that a redactor has masked."""

from bisect import bisect_right
from collections.abc import Set
from urllib.parse import unquote

from dshw.redaction.blobs import key_lines


def count_secrets(whole: Set[str], perhaps_cut: Set[str]) -> int:
    """Count distinct secrets. One counts once, however it was spelled and however much of it was shown."""
    ordered = sorted({_plain(secret) for secret in (*whole, *perhaps_cut)})
    secrets = set(map(_plain, whole))
    for part in map(_plain, perhaps_cut):
        following = bisect_right(ordered, part)
        if following == len(ordered) or not ordered[following].startswith(part):
            secrets.add(part)
    count, seen = 0, set[str]()
    for secret in sorted(secrets, key=len, reverse=True):
        lines = (" " in secret and key_lines(secret)) or [secret]
        count += seen.isdisjoint(lines)
        seen.update(lines)
    return count


def _plain(secret: str) -> str:
    return " ".join(unquote(secret).split())
