"""Which items a document holds, how much of each, and where."""

from typing import NamedTuple

import numpy as np

from udfs.contamination.index import Index, Marks, Numbers
from udfs.contamination.letters import SEED_BYTES, Bytes, letters_of, seed_keys
from udfs.dedup.blocks import marked_runs
from udfs.dedup.cutting import without
from udfs.dedup.units import unit_spans
from udfs.hashing import Hashes
from udfs.kernel import kernel

# Pieces of an item count together while no more lies between them than the item's length, or this many letters.
_SHORTEST_GAP = 200

# An item's number, where the match starts in the page and in the index, and its length; all in bytes.
Piece = tuple[int, int, int, int]


class Match(NamedTuple):
    item: int
    overlap: float
    first_word: int
    end_word: int


@kernel
def _pieces(page: Bytes, starts: Numbers, keys: Hashes, index: Index) -> list[Piece]:
    """Each seed that the page shares with an item, grown both ways as far as the two agree."""
    content, word_bounds, sieve, known = index.content, index.word_bounds, index.sieve, index.keys
    pieces = []
    for start in starts:
        if start >= len(keys):
            break
        key = keys[start]
        if not sieve[(key >> np.uint64(32)) * np.uint64(len(sieve)) >> np.uint64(32)] >> (key & np.uint64(7)) & 1:
            continue
        for entry in range(np.searchsorted(known, key), len(known)):
            if known[entry] != key:
                break
            word = index.seed_words[entry]
            item = np.searchsorted(index.item_bounds, word, side="right") - 1
            place = word_bounds[word]
            low, high = word_bounds[index.item_bounds[item]], word_bounds[index.item_bounds[item + 1]]
            back = 0
            # If the word before starts a seed in both, that one has grown over this one.
            previous = place - word_bounds[word - 1] if place > low and index.is_seed[word - 1] else -1
            if previous > 0 and starts[np.searchsorted(starts, start - previous)] != start - previous:
                previous = -1
            while back != previous and back < min(start, place - low):
                if page[start - back - 1] != content[place - back - 1]:
                    break
                back += 1
            if back == previous:
                continue
            ahead = 0
            while ahead < min(len(page) - start, high - place) and page[start + ahead] == content[place + ahead]:
                ahead += 1
            if ahead >= SEED_BYTES:
                pieces.append((item, start - back, place - back, back + ahead))
    return pieces


@kernel
def _overlap(covered: Marks, item: int, index: Index, min_words: int) -> float:
    """The largest share of its own words that any view of the item has within the covered bytes."""
    best, low = 0.0, index.word_bounds[index.item_bounds[item]]
    for view in range(index.view_bounds[item], index.view_bounds[item + 1]):
        first, end = index.views[view, 0], index.views[view, 1]
        found = own = own_found = 0
        for word in range(first, end):
            is_found = bool(covered[index.word_bounds[word] - low : index.word_bounds[word + 1] - low].all())
            found += is_found
            own += index.is_own[word]
            own_found += is_found and index.is_own[word]
        if found >= min(min_words, end - first):
            best = max(best, own_found / own)
    return best


@kernel
def _gathered(pieces: Numbers, index: Index, min_words: int, threshold: float) -> list[tuple[int, float, int, int]]:
    """From pieces in the order of item and page, to an item, its overlap, and a start and end in the page."""
    matches = []
    number = 0
    while number < len(pieces):
        item, start = pieces[number, 0], pieces[number, 1]
        low, high = index.word_bounds[index.item_bounds[item]], index.word_bounds[index.item_bounds[item + 1]]
        covered, end, gap = np.zeros(high - low, np.bool_), start, max(high - low, _SHORTEST_GAP)
        while number < len(pieces) and pieces[number, 0] == item and pieces[number, 1] <= end + gap:
            place, length = pieces[number, 2] - low, pieces[number, 3]
            covered[place : place + length] = True
            end = max(end, pieces[number, 1] + length)
            number += 1
        overlap = _overlap(covered, item, index, min_words)
        if overlap >= threshold:
            matches.append((item, overlap, start, end))
    return matches


def find_items(text: str, index: Index, min_words: int, threshold: float) -> list[Match]:
    """In the order of the items. One that stands in two places is there twice."""
    page = letters_of(text)
    if not (found := _pieces(page.content, page.bounds, seed_keys(page.content), index)):
        return []
    pieces = np.array(found)
    matches = []
    for item, overlap, start, end in _gathered(pieces[np.lexsort(pieces.T[1::-1])], index, min_words, threshold):
        # The words that lie wholly within it, since a piece may have grown a letter or two into its neighbours.
        first, stop = np.searchsorted(page.bounds, [start, end + 1]) - [0, 1]
        first = min(first, stop - 1)
        matches.append(Match(item, overlap, int(page.places[first]), int(page.places[stop - 1]) + 1))
    return matches


def without_items(text: str, matches: list[Match]) -> str | None:
    """None if no word would be left."""
    starts, ends = unit_spans(text, "word")
    marks = np.zeros(len(starts), np.bool_)
    for match in matches:
        marks[match.first_word : match.end_word] = True
    if marks.all():
        return None
    cuts, _ = marked_runs(marks, np.array([0, len(marks)]))
    return without(text, starts, ends, cuts.reshape(-1, 2).tolist())
