# FineWeb-2's Mandarin (Penedo et al. 2025). Copy this file beside a folder `crawl` of WARC files.
#
# Where it differs:
# - There is no list of blocked addresses. Give `filter_rules` one as `url_blocklist`.
# - trafilatura does not remember text from one page to the next, which would make its output depend on their order.
# - The characters name the language, so Cantonese and Classical Chinese pass. FineWeb-2 asks GlotLID for 0.692: give
#   `clean` that `language_model`, and add `AND lang_score >= 0.692` to the stage `chinese`.
# - Text is repaired first, not last, and tables are left as they are.
# - A shingle is five characters, not five of jieba's words, and Traditional matches Simplified.
# - A copy must resemble its survivor, at `threshold`. FineWeb-2 merges whole chains of candidates, unchecked.
# - E-mail and IP addresses become placeholders, also where they touch Chinese text. IPv6 counts too.
# - The tokenizer is a byte-level BPE trained on the result.
version: 1
workspace: out
sources:
  - {name: web, path: crawl/}
stages:
  - {job: ingest, extractor: trafilatura, detect_kind: false}
  - {job: clean}
  - {job: select_documents, name: chinese, where: "lang = 'zh'"}
  - {job: dedup_minhash, bands: 14, rows_per_band: 8, threshold: 0.7, engine: numba}
  - {job: filter_rules, rules: fineweb}
  - {job: clean, name: pii, pii: [email, ip_address]}
  - {job: train_tokenizer}
  - {job: encode}
  - {job: mix, upsample: true}
  - {job: export}
