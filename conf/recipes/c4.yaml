# C4 (Raffel et al. 2020). Copy this file beside a folder `crawl` of WET or WARC files.
#
# Where it differs:
# - CLD2 names the language, with no confidence. C4 asks langdetect for 0.99.
# - The bounds are datatrove's, 3 words a line and 5 sentences a page. C4's code has 5 and 3, and a limit on length.
# - There is no list of bad words.
# - Repeated lines are removed, as in C4's code; the paper speaks of spans of three sentences. Lines are compared
#   with each digit as 0, and a page is not counted again after it has lost some.
# - A WARC page gives its main text. C4 reads WET, which holds all of it.
# - The tokenizer is a byte-level BPE trained on the result, not T5's.
version: 1
workspace: out
sources:
  - {name: web, path: crawl/}
stages:
  - {job: ingest, prose_only: true, detect_kind: false}
  - {job: clean}
  - {job: filter_rules, rules: c4, keep_languages: [en]}
  - {job: dedup_exact, key: url}
  - {job: dedup_lines}
  - {job: train_tokenizer}
  - {job: encode}
  - {job: mix}
  - {job: export}
