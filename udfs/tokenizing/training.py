"""Training BPE and Unigram vocabularies. Both can spell any text, and the same texts give the same file."""

import bisect
import io
import itertools
import json
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import regex
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers

from udfs.tokenizing.patterns import BYTE_OF, LONGEST_PIECE, PIECES, byte_level

# Text cannot spell one of these, since no piece holds both a digit and a bracket.
_BYTE_ENTRIES = [f"<0x{byte:02X}>" for byte in range(256)]
# SentencePiece has meanings of its own for spaces, tabs and more, so it sees each character as one of these.
_SYMBOLS = range(0x3400, 0xD800)
# The share of the text's characters that entries must cover. It is high, as Chinese may be a small part.
_COVERAGE = 0.9999
_CANDIDATES_PER_ENTRY = 2
# Sums of floats depend on how the work is divided, so this must not follow the number of cores.
_THREADS = 8


def _alphabet(texts: Sequence[str], room: int) -> list[str]:
    """The characters that get an entry, commonest first. The rarest are left to their bytes."""
    counts = Counter[str]()
    for text in texts:
        counts.update(text)
    ranked = sorted(counts, key=lambda character: (-counts[character], character))
    covered = list(itertools.accumulate(counts[character] for character in ranked))
    # Half the room at least is for longer entries.
    return ranked[: min(bisect.bisect_left(covered, _COVERAGE * covered[-1]) + 1, room // 2)]


def _merges(texts: Sequence[str], alphabet: Sequence[str], count: int) -> list[list[str]]:
    """BPE over whole characters. One that is not in the alphabet ends a piece."""
    outside = "[^" + "".join(f"\\x{{{ord(character):X}}}" for character in alphabet) + "]+"
    tokenizer = Tokenizer(models.BPE())
    steps = [pre_tokenizers.Split(Regex(PIECES), "isolated"), pre_tokenizers.Split(Regex(outside), "removed")]
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    trainer = trainers.BpeTrainer(vocab_size=len(alphabet) + count, min_frequency=2, show_progress=False)
    tokenizer.train_from_iterator(texts, trainer)
    merges: list[list[str]] = json.loads(tokenizer.to_str())["model"]["merges"]
    return merges


def train_bpe(texts: Sequence[str], size: int, special: Sequence[str]) -> Tokenizer:
    """The first merges put characters together from their bytes, and the rest join whole characters.

    Merging bytes by frequency alone leaves several Han characters in a hundred without a token.
    """
    room = size - len(special) - len(BYTE_OF)
    alphabet: list[str] = []
    merges: dict[tuple[str, str], None] = {}
    for character in _alphabet(texts, room):
        spelt = byte_level(character)
        merges |= dict.fromkeys((spelt[:length], spelt[length]) for length in range(1, len(spelt)))
        alphabet.append(character)
        if len(merges) >= room // 2:
            break
    learnt = _merges(texts, alphabet, room - len(merges))
    merges |= dict.fromkeys((byte_level(left), byte_level(right)) for left, right in learnt)
    entries = dict.fromkeys([*special, *map(chr, BYTE_OF), *map("".join, merges)])
    tokenizer = Tokenizer(models.BPE({entry: number for number, entry in enumerate(entries)}, list(merges)))
    to_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Split(Regex(PIECES), "isolated"), to_bytes])
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(list(special))
    return tokenizer


def _scored_entries(texts: Sequence[str], room: int) -> dict[str, float]:
    """SentencePiece fits the model, since the Unigram trainer of `tokenizers` gives another result each time."""
    import sentencepiece

    alphabet = _alphabet(texts, min(room, 2 * len(_SYMBOLS)))
    hide = defaultdict(lambda: ord(" "), zip(map(ord, alphabet), _SYMBOLS, strict=False))
    pattern, words = regex.compile(PIECES, regex.V1), Counter[str]()
    for piece, count in Counter(piece for text in texts for piece in pattern.findall(text)).items():
        for word in piece.translate(hide).split():
            words[word] += count
    # It chooses among the entries of a larger BPE. Zipf's law is near enough to their counts for a start.
    candidates, total = _merges(texts, alphabet, _CANDIDATES_PER_ENTRY * room), words.total()
    seeds = {"".join(pair).translate(hide): total // (10 * rank) + 1 for rank, pair in enumerate(candidates, 10)}

    model = io.BytesIO()
    with tempfile.TemporaryDirectory() as folder:
        for name, counts in (("words", words), ("seeds", seeds)):
            lines = "".join(f"{entry}\t{count}\n" for entry, count in sorted(counts.items()))
            Path(folder, name).write_text(lines, encoding="utf-8")
        sentencepiece.SentencePieceTrainer.train(
            input=[f"{folder}/words"],
            input_format="tsv",
            seed_sentencepieces_file=f"{folder}/seeds",
            model_writer=model,
            vocab_size=room + 1,  # with its own <unk>
            hard_vocab_limit=False,
            bos_id=-1,
            eos_id=-1,
            character_coverage=1.0,
            normalization_rule_name="identity",
            add_dummy_prefix=False,
            split_by_unicode_script=False,
            max_sentencepiece_length=LONGEST_PIECE,
            num_threads=_THREADS,
            minloglevel=2,
        )
    fitted = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    show = dict(zip(_SYMBOLS, alphabet, strict=False))
    return {fitted.id_to_piece(n).translate(show): round(fitted.get_score(n), 4) for n in range(1, len(fitted))}


def train_unigram(texts: Sequence[str], size: int, special: Sequence[str]) -> Tokenizer:
    """Ids go to the special tokens, the 256 bytes, and then the entries by falling score and by spelling."""
    fixed = [*special, *_BYTE_ENTRIES]
    scores = _scored_entries(texts, size - len(fixed))
    learnt = sorted(scores.keys() - set(fixed), key=lambda entry: (-scores[entry], entry))
    entries = [*((entry, 0.0) for entry in fixed), *((entry, scores[entry]) for entry in learnt)]
    # The library wants an unknown token even where bytes leave nothing unknown.
    unknown = fixed.index("<unk>") if "<unk>" in fixed else len(special)
    tokenizer = Tokenizer(models.Unigram(entries, unknown, byte_fallback=True))
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(PIECES), "isolated")
    tokenizer.decoder = decoders.Sequence([decoders.ByteFallback(), decoders.Fuse()])
    tokenizer.add_special_tokens(list(special))
    return tokenizer
