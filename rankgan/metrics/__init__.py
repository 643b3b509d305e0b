"""Scores of sentences, captions and models."""
