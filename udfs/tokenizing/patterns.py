"""How text is cut into the pieces that no token may span, and how a byte-level vocabulary spells them."""

# Every branch is bounded, since a trainer's time grows with the square of a piece.
PIECES = "|".join(
    [
        r"\p{Han}{1,16}",
        r"'(?i:[sdmt]|ll|ve|re)",
        r"[^\r\n\p{L}\p{N}]?[\p{L}\p{M}&&[^\p{Han}]]{1,48}",
        r"\p{N}{1,3}",
        r" ?[^\s\p{L}\p{N}]{1,32}\n{0,2}",
        r"\s{0,64}[\r\n]",
        r"\s{1,64}(?!\S)",
        r"\s",
    ]
)
LONGEST_PIECE = 65

GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"

_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
# From code point to byte. The printable bytes stand for themselves, and the rest follow from U+0100.
BYTE_OF = {byte: byte for byte in _PRINTABLE} | dict(enumerate(sorted(set(range(256)) - set(_PRINTABLE)), 256))
_POINT_OF = {byte: point for point, byte in BYTE_OF.items()}


def byte_level(text: str) -> str:
    return text.encode().decode("latin-1").translate(_POINT_OF)


def bytes_of(entry: str) -> bytes:
    return entry.translate(BYTE_OF).encode("latin-1")
