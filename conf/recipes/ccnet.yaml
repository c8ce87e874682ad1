# CCNet (Wenzek et al. 2020). Copy this file beside a folder `crawl` of WET or WARC files, and a folder `wikipedia`
# with reference text in every language that you want to keep.
#
# Where it differs:
# - Lines are deduplicated across the whole crawl, not within 50 of 1,600 shards.
# - CLD2 names the language, with no confidence. CCNet asks lid.176 for 0.5: give the stage `language` a
#   `language_model`, and add `AND lang_score >= 0.5` to the stage `long_enough`.
# - The models are trained here, on whole articles, with up to 32,000 pieces for 65,536, and pruned. They read each
#   line as a sentence, and keep accents. To use CCNet's own, remove `lm` and give `kenlm` their folder.
# - Buckets are this crawl's thirds, as in the paper. CCNet's code cuts at stored 30th and 60th percentiles.
# - CCNet only sorts documents into buckets. Here the tail is dropped, as is a language with no model.
# - CCNet has no tokenizer. This one is a byte-level BPE trained on the result.
version: 1
workspace: out
sources:
  - {name: web, path: crawl/}
  - {name: wiki, path: wikipedia/}
stages:
  - {job: ingest, detect_kind: false}
  - {job: dedup_lines, sources: [web], keep: none}
  - {job: clean, name: language}
  - {job: train_kenlm, name: lm, sources: [wiki]}
  - {job: select_documents, name: long_enough, where: "source = 'web' AND length(text) >= 300"}
  - {job: score, kenlm: lm}
  - {job: bucket_scores}
  - {job: select_documents, where: "ppl_bucket != 'tail'"}
  - {job: train_tokenizer}
  - {job: encode}
  - {job: mix}
  - {job: export}
