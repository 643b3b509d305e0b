"""Pretrained language models and captioners as generators."""
