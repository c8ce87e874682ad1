"""The searches for repeated text, run without Spark."""

import itertools

import numpy as np

from udfs.dedup.blocks import Block
from udfs.dedup.judges import Part, counting
from udfs.dedup.questions import Question
from udfs.dedup.units import unit_hashes


def block_of(texts, unit):
    hashes = [np.frombuffer(unit_hashes(text, unit), np.uint32 if unit == "word" else np.uint64) for text in texts]
    return Block(np.concatenate(hashes), np.cumsum([0, *map(len, hashes)]), np.zeros(len(texts), np.uint64))


def searched(texts, unit, search, judge=lambda parts: counting(parts, 2), per_block=2, groups=3):
    """The marks of each text."""
    blocks = [block_of(texts[start : start + per_block], unit) for start in range(0, len(texts), per_block)]
    searches = list(map(search, blocks))
    keys, marks = list(map(next, searches)), []
    while not marks:
        questions, parts = [Question(own, groups) for own in keys], {}
        for number, question in enumerate(questions):
            for group, sent, counts in question.parts():
                part = Part(number, np.frombuffer(sent, np.uint64), np.frombuffer(counts, np.uint32))
                parts.setdefault(group, []).append(part)
        verdicts = {group: dict(judge(own)) for group, own in parts.items()}
        for number, question in enumerate(questions):
            answers = question.answers({group: own[number] for group, own in verdicts.items() if number in own})
            try:
                keys[number] = searches[number].send(answers)
            except StopIteration as end:
                marks += [end.value[a:b].tolist() for a, b in itertools.pairwise(blocks[number].bounds)]
    return marks
