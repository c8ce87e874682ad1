"""datatrove's filters, with the settings of the FineWeb and FineWeb-2 pipelines."""

from typing import Any

from datatrove.pipeline.filters import (
    C4QualityFilter,
    FineWebQualityFilter,
    GopherQualityFilter,
    GopherRepetitionFilter,
)

_MANDARIN = "cmn_Hani"


def fineweb_filters(language: str) -> list[Any]:
    if language == "en":
        c4 = C4QualityFilter(filter_no_terminal_punct=False)
        return [GopherRepetitionFilter(), GopherQualityFilter(), c4, FineWebQualityFilter()]
    repetition = GopherRepetitionFilter(
        language=_MANDARIN,
        dup_para_frac=0,
        dup_line_char_frac=0,
        dup_para_char_frac=0,
        dup_line_frac=0.287,
        top_n_grams=((2, 0.256), (3, 0.201), (4, 0.171)),
        dup_n_grams=((5, 0.198), (6, 0.182), (7, 0.167), (8, 0.154), (9, 0.14), (10, 0.127)),
    )
    lines = FineWebQualityFilter(
        language=_MANDARIN, short_line_thr=999, char_duplicates_ratio=0.1, line_punct_thr=0.106, new_line_ratio=0.178
    )
    quality = GopherQualityFilter(
        language=_MANDARIN,
        min_avg_word_length=1,
        max_avg_word_length=5,
        max_non_alpha_words_ratio=0.735,
        stop_words=list("的年在月是和日了於·為有被人中为他與後也而由"),
    )
    return [repetition, lines, quality]
