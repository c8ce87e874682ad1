"""Training BPE and Unigram vocabularies. Both can spell any text, and the same texts give the same file."""

import io
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import regex
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers

from udfs.tokenizing.patterns import LONGEST_PIECE, PIECES, bytes_of

# Text cannot spell one of these, since no piece holds both a digit and a bracket.
_BYTE_ENTRIES = [f"<0x{byte:02X}>" for byte in range(256)]
# SentencePiece has meanings of its own for spaces, tabs and more, so it sees each character as one of these.
_SYMBOLS = range(0x3400, 0xD800)
_CANDIDATES_PER_ENTRY = 2
# Sums of floats depend on how the work is divided, so this must not follow the number of cores.
_THREADS = 8


def untrained() -> Tokenizer:
    tokenizer = Tokenizer(models.BPE())
    to_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Split(Regex(PIECES), "isolated"), to_bytes])
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


def train_bpe(texts: Sequence[str], size: int, special: Sequence[str]) -> Tokenizer:
    tokenizer = untrained()
    trainer = trainers.BpeTrainer(
        vocab_size=size,
        min_frequency=2,
        special_tokens=list(special),
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)
    return tokenizer


def _candidates(texts: Sequence[str], count: int) -> Iterable[str]:
    """Entries for Unigram to choose among, commonest first: those of a larger BPE that are whole characters."""
    vocabulary = train_bpe(texts, count + 256, ()).get_vocab()
    spelt = (bytes_of(entry).decode(errors="replace") for entry in sorted(vocabulary, key=vocabulary.get))
    return (entry for entry in spelt if len(entry) > 1 and "\ufffd" not in entry)


def _scored_entries(texts: Sequence[str], room: int) -> dict[str, float]:
    """SentencePiece fits the model, since the Unigram trainer of `tokenizers` gives another result each time."""
    import sentencepiece

    pattern, pieces, characters = regex.compile(PIECES, regex.V1), Counter[str](), Counter[str]()
    for text in texts:
        pieces.update(pattern.findall(text))
        characters.update(text)
    # The rarest characters are left to their bytes, so that half the room at least is for longer entries.
    common = sorted(characters, key=lambda character: (-characters[character], character))[: max(room // 2, 1)]
    symbols = {character: chr(point) for character, point in zip(common, _SYMBOLS, strict=False)}
    hide = str.maketrans(dict.fromkeys(characters, " ") | symbols)
    words = Counter[str]()
    for piece, count in pieces.items():
        for word in piece.translate(hide).split():
            words[word] += count
    candidates = [entry.translate(hide) for entry in _candidates(texts, _CANDIDATES_PER_ENTRY * room)]
    # Zipf's law is near enough for a start.
    total = words.total()
    seeds = {entry: total // (10 * rank) + 1 for rank, entry in enumerate(candidates, 10) if " " not in entry}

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
    show = str.maketrans({symbol: character for character, symbol in symbols.items()})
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
