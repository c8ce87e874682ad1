"""What each job asks of the corpus about a block, and which of the block's units it then cuts."""

import numpy as np

from udfs.dedup.blocks import Block, Marks, Places, Search, Windows
from udfs.dedup.units import OPENS_LINE
from udfs.hashing import Hashes
from udfs.kernel import kernel


def repeated_lines(block: Block, keep_one: bool) -> Search:
    answers = yield block.windows(1).keys
    return answers.is_frequent & answers.is_repeat if keep_one else answers.is_frequent


def _mostly_seen(bounds: Places, grams: Windows, seen: Marks, width: int, threshold: float) -> Marks:
    """Marks the units of each stretch in which enough of the n-grams that lie wholly within it were seen."""
    first = np.searchsorted(grams.starts, bounds[:-1])
    stop = np.maximum(np.searchsorted(grams.starts, bounds[1:] - width + 1), first)
    running = np.concatenate([[0], np.cumsum(seen)])
    share = (running[stop] - running[first]) / np.maximum(stop - first, 1)
    return np.repeat(share >= threshold, np.diff(bounds))


def seen_ngrams(block: Block, width: int, threshold: float, remove: str) -> Search:
    grams = block.windows(width)
    answers = yield grams.keys
    own_first = np.repeat(grams.bounds[:-1], np.diff(grams.bounds))
    # What a document repeats of itself does not count.
    seen = answers.in_earlier_block | (answers.first < own_first)
    marks = np.zeros(len(block.hashes), np.bool_)
    if remove != "paragraphs":
        marks |= _mostly_seen(block.bounds, grams, seen, width, threshold)
    if remove != "documents":
        lines = np.append(np.flatnonzero(block.hashes & OPENS_LINE), len(marks))
        marks |= _mostly_seen(lines, grams, seen, width, threshold)
    return marks


@kernel
def winnowed(keys: Hashes, bounds: Places, span: int) -> tuple[Places, Places]:
    """The anchors, and for each run of `span` keys within a document, which of them is its own: its last least key."""
    anchors, owners = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64)
    count = runs = 0
    for document in range(len(bounds) - 1):
        least = -1
        for start in range(bounds[document], bounds[document + 1] - span + 1):
            unread = start + span - 1
            if least < start:
                least = unread = start
            for index in range(unread, start + span):
                if keys[index] <= keys[least]:
                    least = index
            if count == 0 or anchors[count - 1] != least:
                anchors[count] = least
                count += 1
            owners[runs] = count - 1
            runs += 1
    return anchors[:count], owners[:runs]


@kernel
def covered(size: int, starts: Places, width: int) -> Marks:
    marks, done = np.zeros(size, np.bool_), 0
    for start in starts:
        marks[max(start, done) : start + width] = True
        done = start + width
    return marks


def repeated_passages(block: Block, width: int) -> Search:
    """Marks each window of `width` words that occurred before.

    Equal windows have equal anchors at different places (Schleimer et al.'s winnowing). So the first question finds the
    anchors that occur twice, and the second need only ask about their windows.
    """
    anchor_width = (width + 1) // 2
    grams = block.windows(anchor_width)
    anchors, owners = winnowed(grams.keys, grams.bounds, width - anchor_width + 1)
    may_repeat = (yield grams.keys[anchors]).is_frequent[owners]
    windows = block.windows(width)
    answers = yield windows.keys[may_repeat]
    return covered(len(block.hashes), windows.starts[may_repeat][answers.is_repeat], width)
