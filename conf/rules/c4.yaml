# C4's rules (Raffel et al. 2020) with datatrove's bounds: 3 words a line and 5 sentences a page.
# C4's list of bad words and its line dedup are not part of this set.
en:
  c4_line_max_word_chars: 1000
  c4_line_citations: true
  c4_line_end_marks: ".?!\"'"
  c4_line_min_words: 3
  c4_line_javascript: true
  c4_line_policy_phrases: [terms of use, privacy policy, cookie policy, uses cookies, use of cookies, use cookies]
  c4_max_lorem_ipsum_lines: 0
  c4_max_curly_bracket_lines: 0
  c4_min_sentences: 5
# As published, the rules remove all Chinese. Here its marks end a line, and each Han character is a word.
zh:
  segmenter: jieba
  c4_line_max_word_chars: 1000
  c4_line_citations: true
  c4_line_end_marks: "。！？”’」』.?!\"'"
  c4_line_min_words: 3
  c4_line_javascript: true
  c4_line_policy_phrases: [使用条款, 隐私政策, 使用條款, 隱私政策, 隱私權政策, terms of use, privacy policy, cookie policy]
  c4_max_lorem_ipsum_lines: 0
  c4_max_curly_bracket_lines: 0
  c4_min_sentences: 5
# Nothing here counts words or sentences.
other:
  c4_line_citations: true
  c4_line_javascript: true
  c4_max_lorem_ipsum_lines: 0
  c4_max_curly_bracket_lines: 0
  basic_min_chars: 200
