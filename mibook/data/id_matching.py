"""Finding the bags that a table's ids stand for, though one side has paths or longer names."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import takewhile

from .roles import FILE_ENDING
from .spelling import plain

Matches = list[list[int]]
"""For each of a table's ids, the positions of its bags."""


def match_ids(ids: Sequence[str], bags: Sequence[str], *, loosely: bool) -> Matches:
    """Match ids as they are, then without a file's ending and folder, then `loosely` spelt.

    >>> match_ids(["scans/a.svs", "B", "c"], ["b", "a"], loosely=True)
    [[1], [0], []]
    """
    steps: list[tuple[Callable[[str], str], Callable[[str], str]]]
    steps = [(str, str), (_without_ending, str), (_stem, str), (_stem, _stem)]
    steps += [(_plain_stem, _plain_stem)] * loosely
    found: Matches = [[] for _ in ids]
    unmatched = set(range(len(bags)))
    for of_id, of_bag in steps:
        named = defaultdict(list)
        for position in unmatched:
            named[of_bag(bags[position])].append(position)
        for each, its in zip(ids, found, strict=True):
            if named and not its and len(fitting := named.get(of_id(each), [])) == 1:
                its += fitting
                unmatched -= set(fitting)
    return found


def match_within(ids: Sequence[str], bags: Sequence[str]) -> Matches:
    """Match each bag whose name holds just one of the ids, as whole words and numbers.

    >>> match_within(["P1", "P10"], ["P10_day0", "run_P1", "P1_day7", "P1_vs_P10"])
    [[1, 2], [0]]
    """
    known = defaultdict(list)
    for position, each in enumerate(ids):
        known[_tokens(_stem(each))].append(position)
    lengths = sorted(set(map(len, known)) - {0}, reverse=True)
    names = list(map(_tokens, bags))
    # What all the names begin or end with, such as "run2", tells none of them apart.
    head, tail = _n_common(names), _n_common([each[::-1] for each in names])
    found: Matches = [[] for _ in ids]
    places = set()
    for position, tokens in enumerate(names):
        spans: list[range] = []
        for span in (range(i, i + n) for n in lengths for i in range(len(tokens) - n + 1)):
            is_inside = any(span[0] in longer and span[-1] in longer for longer in spans)
            is_common = span.stop <= head or span.start >= len(tokens) - tail
            if is_common and len(names) > 1 and _is_number(tokens, span):
                continue
            if tokens[span.start : span.stop] in known and not is_inside:
                spans.append(span)
        held = {each for span in spans for each in known[tokens[span.start : span.stop]]}
        if len(held) == 1:
            found[held.pop()].append(position)
            if _is_number(tokens, spans[0]):
                places.add((spans[0].start, len(tokens) - spans[0].stop))
    # A bare number may be a day's, unless it has the same place in every name, and many occur.
    is_steady = any(len(set(side)) == 1 for side in zip(*places, strict=True))
    are_many = 2 * sum(map(bool, found)) >= min(len(ids), len(bags) / 2)
    return found if not places or (is_steady and are_many) else [[] for _ in ids]


def _n_common(names: list[tuple[str, ...]]) -> int:
    return len(list(takewhile(lambda each: len(set(each)) == 1, zip(*names, strict=False))))


def _is_number(tokens: tuple[str, ...], span: range) -> bool:
    return "".join(tokens[span.start : span.stop]).isdecimal()


def _without_ending(text: str) -> str:
    return re.sub(f"{FILE_ENDING}$", "", text)


def _stem(text: str) -> str:
    return _without_ending(re.split(r"[/\\]", text)[-1])


def _plain_stem(text: str) -> str:
    return plain(_stem(text))


def _tokens(text: str) -> tuple[str, ...]:
    """Its words, and its numbers without leading zeros, which a spreadsheet drops."""
    return tuple(re.findall(r"0*([^\W\d_]+|\d+)", plain(text)))
