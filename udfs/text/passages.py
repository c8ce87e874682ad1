"""Cutting a text into passages that fit a model's context."""

# Best first. Sizes are in UTF-8 bytes, which come nearer to tokens across scripts than characters do.
_BREAKS = [
    [mark.encode() for mark in marks]
    for marks in (["\n\n"], [".\n", "。", "！", "？", ". ", "! ", "? "], ["\n"], ["；", "，", " "])
]
_SHORTEST, _LONGEST = 0.6, 1.2


def _cut(content: bytes, earliest: int, latest: int) -> int:
    for marks in _BREAKS:
        if ends := [place + len(mark) for mark in marks if (place := content.rfind(mark, earliest, latest)) >= 0]:
            return max(ends)
    while content[latest] & 0xC0 == 0x80:  # inside a character
        latest -= 1
    return latest


def cut_passages(text: str, size: int) -> list[str]:
    """Passages of up to `size` bytes, of about equal length, that end with a paragraph or sentence where they can."""
    content = text.strip().encode()
    passages, start = [], 0
    while (left := len(content) - start) > size:
        even = left / -(-left // size)
        end = _cut(content, start + int(_SHORTEST * even), start + min(size, int(_LONGEST * even)))
        passages.append(content[start:end])
        start = end
    texts = (passage.decode().rstrip() for passage in [*passages, content[start:]])
    return list(filter(None, texts))
