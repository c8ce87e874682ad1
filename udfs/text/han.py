"""Traditional and Simplified characters, one at a time, from OpenCC's tables."""

import functools

import opencc

_BLOCKS = (range(0x3400, 0xA000), range(0x20000, 0x2A6E0))
# Both scripts use these, so OpenCC converts them only within certain phrases. Matching folds them everywhere.
BY_PHRASE = str.maketrans("著覆藉瞭乾麽", "着复借了干么")


def _changed_by(conversion: str) -> dict[int, int]:
    characters = [chr(point) for block in _BLOCKS for point in block]
    # A line each, so that no phrase rule fires.
    converted = opencc.OpenCC(conversion).convert("\n".join(characters)).split("\n")
    return {ord(old): ord(new) for old, new in zip(characters, converted, strict=True) if old != new and len(new) == 1}


@functools.cache
def to_simplified() -> dict[int, int]:
    return _changed_by("t2s")


@functools.cache
def to_traditional() -> dict[int, int]:
    return _changed_by("s2t")
