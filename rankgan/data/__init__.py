"""What training reads: the vocabulary, the splits, batches and the feature store."""
