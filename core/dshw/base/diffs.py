"""Compares two sequences, or two texts line by line. Long ones take near-linear time, and may not be exact."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

APPROXIMATE = "\\ Approximate: some of these lines may be unchanged."

_EXACT_CELLS = 250_000_000  # the exact method spends time and a bit of memory on each pair of items
_WINDOW = 2_048

Pair = tuple[int, int]


class Matches(NamedTuple):
    pairs: list[Pair]  # the positions in each sequence of the items that stay, in order
    is_exact: bool  # no more items could have stayed


def matches(before: Sequence[Hashable], after: Sequence[Hashable]) -> Matches:
    """Find the items that the two sequences have in common, in order."""
    # An item that one side lacks cannot match. Without those, most comparisons are of nearly equal lists.
    numbers = {item: number for number, item in enumerate(set(before) & set(after))}
    if not numbers:
        return Matches([], True)
    ours, theirs = ([at for at, item in enumerate(side) if item in numbers] for side in (before, after))
    left, right = [numbers[before[at]] for at in ours], [numbers[after[at]] for at in theirs]
    head = _equal_start(left, right)
    tail = _equal_start(left[head:][::-1], right[head:][::-1])
    middle = _match(left[head : len(left) - tail], right[head : len(right) - tail])
    pairs = [(at, at) for at in range(head)] + [(head + a, head + b) for a, b in middle.pairs]
    pairs += [(at, at) for at in range(-tail, 0)]
    return Matches([(ours[a], theirs[b]) for a, b in pairs], middle.is_exact)


def _equal_start(left: list[int], right: list[int]) -> int:
    return sum(takewhile(bool, map(int.__eq__, left, right)))


def _match(left: list[int], right: list[int]) -> Matches:
    if len(left) * len(right) <= _EXACT_CELLS:
        return Matches(_longest_common(left, right), True)
    ours, theirs = Counter(left), Counter(right)
    unique = {item: at for at, item in enumerate(right) if ours[item] == theirs[item] == 1}
    anchors = _longest_rising([(at, unique[item]) for at, item in enumerate(left) if item in unique])
    pairs: list[Pair] = []
    a = b = 0
    for a_end, b_end in (*anchors, (len(left), len(right))):
        pairs += [(a + i, b + j) for i, j in _by_windows(left[a:a_end], right[b:b_end])]
        pairs.append((a_end, b_end))
        a, b = a_end + 1, b_end + 1
    pairs.pop()
    shared = ours & theirs
    return Matches(pairs, len(unique) == len(shared) or len(pairs) == shared.total())


def _longest_common(left: list[int], right: list[int]) -> list[Pair]:
    from rapidfuzz.distance import LCSseq  # noqa: PLC0415 (slow to import)

    blocks = LCSseq.editops(left, right).as_matching_blocks()
    return [(block.a + at, block.b + at) for block in blocks for at in range(block.size)]


def _longest_rising(pairs: list[Pair]) -> list[Pair]:
    """Return the most pairs whose second positions rise as their first do, by patience sorting."""
    tops: list[int] = []
    piles = []
    for _, at in pairs:
        piles.append(pile := bisect_left(tops, at))
        tops[pile : pile + 1] = [at]
    chain: list[Pair] = []
    for pair, pile in zip(reversed(pairs), reversed(piles), strict=True):
        if pile == len(tops) - 1 - len(chain):
            chain.append(pair)
    return chain[::-1]


def _by_windows(left: list[int], right: list[int]) -> Iterator[Pair]:
    """Match a window at a time, and keep only its first half, since its end was matched without what follows."""
    a = b = 0
    while a < len(left) and b < len(right):
        found = _longest_common(left[a : a + _WINDOW], right[b : b + _WINDOW])
        is_last = a + _WINDOW >= len(left) and b + _WINDOW >= len(right)
        kept = found if is_last else [pair for pair in found if max(pair) < _WINDOW // 2] or found[:1]
        yield from ((a + i, b + j) for i, j in kept)
        if is_last:
            return
        i, j = kept[-1] if kept else (_WINDOW // 2, _WINDOW // 2)
        a, b = a + i + 1, b + j + 1


def line_diff(old: str, new: str, context: int = 3) -> list[str]:
    """Return a diff of two texts, as lines that start with `+`, `-` or a space.

    `@@` stands where unchanged lines are left out. The last line is `APPROXIMATE` if a shorter diff may exist.
    """
    before, after = _lines(old), _lines(new)
    if before == after:  # so at most the line ends changed
        before, after = old.split("\n"), new.split("\n")
    lines: list[str] = []
    kept: list[str] = []  # since the last change
    ours = theirs = 0
    pairs, is_exact = matches(before, after)
    for our_next, their_next in (*pairs, (len(before), len(after))):
        if our_next > ours or their_next > theirs:
            lines += _between_changes(kept, context) if lines else kept[max(0, len(kept) - context) :]
            lines += [f"-{line}" for line in before[ours:our_next]] + [f"+{line}" for line in after[theirs:their_next]]
            kept = []
        kept += [f" {line}" for line in before[our_next : our_next + 1]]
        ours, theirs = our_next + 1, their_next + 1
    if not lines:
        return []
    lines += kept[:context]
    return lines if is_exact else [*lines, APPROXIMATE]


def _between_changes(kept: list[str], context: int) -> list[str]:
    return kept if len(kept) <= 2 * context else [*kept[:context], "@@", *kept[len(kept) - context :]]


def _lines(text: str) -> list[str]:
    """Split text into lines as git does. `splitlines` would also break at a form feed or U+2028."""
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []
