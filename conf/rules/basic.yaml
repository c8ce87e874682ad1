# Lenient rules that suit any prose. Each also gives a term of `basic_score`.
en:
  basic_min_chars: 200
  basic_max_duplicate_lines: 0.5
  basic_min_punctuation: 0.008
zh:
  basic_min_chars: 200
  basic_max_duplicate_lines: 0.5
  basic_min_punctuation: 0.02
# Some scripts, Thai for one, use hardly any punctuation.
other:
  basic_min_chars: 200
  basic_max_duplicate_lines: 0.5
