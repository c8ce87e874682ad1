# DCLM-Baseline (Li et al. 2024). Copy this file beside a folder `crawl` of WARC files. It downloads DCLM's classifier.
#
# Where it differs:
# - There are no lists of blocked addresses and words. Give `filter_rules` one as `url_blocklist`.
# - CLD2 names the language, with no confidence. DCLM asks fastText for 0.65: give `clean` a `language_model`, and add
#   {job: select_documents, where: "lang_score >= 0.65"}.
# - Gopher's rules are datatrove's reading of them, in which the two stop words must differ. RefinedWeb's line rules
#   (capitals, counters, "Read more...") are missing.
# - One Bloom filter covers the whole crawl, not each part by itself, and which copy stays does not depend on timing.
# - The best tenth of this crawl stays. For DCLM's own cut, put `where: "fasttext_score >= 0.018112"` in place of `top`.
# - The tokenizer is a byte-level BPE trained on the result, not GPT-NeoX's.
version: 1
workspace: out
sources:
  - {name: web, path: crawl/}
stages:
  - {job: ingest, extractor: resiliparse, detect_kind: false}
  - {job: clean}
  - {job: filter_rules, rules: gopher, keep_languages: [en]}
  - {job: dedup_bloom, ngram_words: 13, threshold: 0.8, remove: both, false_positive_rate: 0.01}
  - job: score
    fasttext: hf://mlfoundations/fasttext-oh-eli5/openhermes_reddit_eli5_vs_rw_v2_bigram_200k_train.bin
    fasttext_label: hq
  - {job: select_documents, top: {column: fasttext_score, fraction: 0.1}}
  - {job: train_tokenizer}
  - {job: encode}
  - {job: mix}
  - {job: export}
