"""What `cluster_topics` and `dedup_semantic` share: embeddings, and samples to fit centres on."""
