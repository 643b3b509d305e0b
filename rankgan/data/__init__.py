"""Vocabularies, corpora, caption files, pictures and the feature store."""
