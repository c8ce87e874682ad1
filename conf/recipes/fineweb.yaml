# FineWeb (Penedo et al. 2024). Copy this file beside a folder `crawl` of WARC files. Give each further crawl a source
# of its own, since FineWeb deduplicates each by itself.
#
# Where it differs:
# - There is no list of blocked addresses. Give `filter_rules` one as `url_blocklist`.
# - trafilatura does not remember text from one page to the next, which would make its output depend on their order.
# - CLD2 names the language, with no confidence. FineWeb asks lid.176 for 0.65: give `clean` a `language_model`, and
#   add {job: select_documents, where: "lang_score >= 0.65"}.
# - Words are split by rules that follow spaCy's, so a few documents fall on the other side of a bound.
# - A copy must resemble its survivor, at `threshold`. FineWeb merges whole chains of candidates, unchecked.
# - E-mail and IP addresses become placeholders, not made-up addresses. IPv6 counts too.
# - The tokenizer is a byte-level BPE trained on the result, not GPT-2's.
version: 1
workspace: out
sources:
  - {name: web, path: crawl/}
stages:
  - {job: ingest, extractor: trafilatura, detect_kind: false}
  - {job: clean}
  - {job: filter_rules, rules: fineweb, keep_languages: [en]}
  - {job: dedup_minhash, bands: 14, rows_per_band: 8, threshold: 0.7, scope: source, engine: numba}
  - {job: clean, name: pii, pii: [email, ip_address]}
  - {job: train_tokenizer}
  - {job: encode}
  - {job: mix}
  - {job: export}
