# Gopher's repetition and quality rules (Rae et al. 2021), as datatrove computes them.
en:
  gopher_max_duplicate_paragraphs: 0.3
  gopher_max_duplicate_paragraph_chars: 0.2
  gopher_max_duplicate_lines: 0.3
  gopher_max_duplicate_line_chars: 0.2
  gopher_max_top_2gram_chars: 0.2
  gopher_max_top_3gram_chars: 0.18
  gopher_max_top_4gram_chars: 0.16
  gopher_max_duplicate_5gram_chars: 0.15
  gopher_max_duplicate_6gram_chars: 0.14
  gopher_max_duplicate_7gram_chars: 0.13
  gopher_max_duplicate_8gram_chars: 0.12
  gopher_max_duplicate_9gram_chars: 0.11
  gopher_max_duplicate_10gram_chars: 0.1
  gopher_min_words: 50
  gopher_max_words: 100000
  gopher_min_word_length: 3
  gopher_max_word_length: 10
  gopher_max_hashes: 0.1
  gopher_max_ellipses: 0.1
  gopher_max_bullet_lines: 0.9
  gopher_max_ellipsis_lines: 0.3
  gopher_min_alphabetic_words: 0.8
  gopher_min_stop_words: 2
  stop_words: [the, be, to, of, and, that, have, with]
# Gopher is English only. These are the bounds that FineWeb-2 gives the same rules for Mandarin.
zh:
  segmenter: jieba
  gopher_max_duplicate_lines: 0.287
  gopher_max_top_2gram_chars: 0.256
  gopher_max_top_3gram_chars: 0.201
  gopher_max_top_4gram_chars: 0.171
  gopher_max_duplicate_5gram_chars: 0.198
  gopher_max_duplicate_6gram_chars: 0.182
  gopher_max_duplicate_7gram_chars: 0.167
  gopher_max_duplicate_8gram_chars: 0.154
  gopher_max_duplicate_9gram_chars: 0.14
  gopher_max_duplicate_10gram_chars: 0.127
  gopher_min_words: 50
  gopher_max_words: 100000
  gopher_min_word_length: 1
  gopher_max_word_length: 5
  gopher_max_hashes: 0.1
  gopher_max_ellipses: 0.1
  gopher_max_bullet_lines: 0.9
  gopher_max_ellipsis_lines: 0.3
  gopher_min_alphabetic_words: 0.735
  gopher_min_stop_words: 2
  stop_words: [的, 年, 在, 月, 是, 和, 日, 了, 於, ·, 為, 有, 被, 人, 中, 为, 他, 與, 後, 也, 而, 由]
# Nothing here counts words.
other:
  gopher_max_duplicate_paragraphs: 0.3
  gopher_max_duplicate_paragraph_chars: 0.2
  gopher_max_duplicate_lines: 0.3
  gopher_max_duplicate_line_chars: 0.2
  gopher_max_bullet_lines: 0.9
  gopher_max_ellipsis_lines: 0.3
  basic_min_chars: 200
