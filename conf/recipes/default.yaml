# What `tokenmill run --input raw/ --output out/` runs, with a source for each folder under raw/.
# To adapt it, copy it and add `sources`.
version: 1
stages:
  - {job: ingest}
  - {job: clean}
  - {job: filter_junk}
  - {job: filter_rules, rules: tokenmill}
  - {job: dedup_minhash}
  - {job: train_tokenizer}
  - {job: encode}
  - {job: mix}
  - {job: export}
