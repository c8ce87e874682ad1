# FineWeb's chain (Penedo et al. 2024): Gopher's rules, C4's without the end marks, then its own.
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
  c4_line_max_word_chars: 1000
  c4_line_citations: true
  c4_line_min_words: 3
  c4_line_javascript: true
  c4_line_policy_phrases: [terms of use, privacy policy, cookie policy, uses cookies, use of cookies, use cookies]
  c4_max_lorem_ipsum_lines: 0
  c4_max_curly_bracket_lines: 0
  c4_min_sentences: 5
  fineweb_min_punctuated_lines: 0.12
  fineweb_max_short_lines: 0.67
  fineweb_max_duplicate_line_chars: 0.01
  fineweb_max_newlines_per_word: 0.3
# FineWeb-2's settings for Mandarin (cmn_Hani). They presuppose jieba's words.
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
  fineweb_min_punctuated_lines: 0.106
  fineweb_max_duplicate_line_chars: 0.1
  fineweb_max_newlines_per_word: 0.178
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
# Nothing here counts words. The bound on characters in repeated lines is FineWeb-2's for every language.
other:
  gopher_max_duplicate_lines: 0.3
  fineweb_max_duplicate_line_chars: 0.1
  gopher_max_bullet_lines: 0.9
  gopher_max_ellipsis_lines: 0.3
  basic_min_chars: 200
