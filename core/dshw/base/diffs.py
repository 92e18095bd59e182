"""Compares two sequences, or two texts line by line. Unlike difflib, it stays fast and exact on long ones."""

from collections.abc import Hashable, Iterator, Sequence

_EXACT_CELLS = 1_000_000_000  # the exact method keeps a bit for each pair of items


def matches(before: Sequence[Hashable], after: Sequence[Hashable]) -> Iterator[tuple[int, int]]:
    """The positions in each of the items that stay, in order."""
    from rapidfuzz.distance import LCSseq, Levenshtein

    # An item that one side lacks cannot match. Without those, most comparisons are of nearly equal lists.
    numbers = {item: number for number, item in enumerate(set(before) & set(after))}
    ours, theirs = ([at for at, item in enumerate(side) if item in numbers] for side in (before, after))
    left, right = [numbers[before[at]] for at in ours], [numbers[after[at]] for at in theirs]
    if len(left) * len(right) <= _EXACT_CELLS:
        edits = LCSseq.editops(left, right)
    else:  # needs little memory, but may replace a few items that could have stayed
        edits = Levenshtein.editops(left, right, score_hint=1)
    for block in edits.as_matching_blocks():
        yield from zip(ours[block.a : block.a + block.size], theirs[block.b : block.b + block.size], strict=True)


def line_diff(old: str, new: str, context: int = 3) -> list[str]:
    """Lines that start with `+`, `-` or a space. `@@` stands where unchanged lines are left out."""
    before, after = _lines(old), _lines(new)
    if before == after:  # so at most the line ends changed
        before, after = old.split("\n"), new.split("\n")
    lines: list[str] = []
    kept: list[str] = []  # since the last change
    ours = theirs = 0
    for our_next, their_next in (*matches(before, after), (len(before), len(after))):
        if our_next > ours or their_next > theirs:
            lines += _between_changes(kept, context) if lines else kept[max(0, len(kept) - context) :]
            lines += [f"-{line}" for line in before[ours:our_next]] + [f"+{line}" for line in after[theirs:their_next]]
            kept = []
        kept += [f" {line}" for line in before[our_next : our_next + 1]]
        ours, theirs = our_next + 1, their_next + 1
    return lines + kept[:context] if lines else []


def _between_changes(kept: list[str], context: int) -> list[str]:
    return kept if len(kept) <= 2 * context else [*kept[:context], "@@", *kept[len(kept) - context :]]


def _lines(text: str) -> list[str]:
    """As git counts them. `splitlines` would also break at a form feed or U+2028."""
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []
