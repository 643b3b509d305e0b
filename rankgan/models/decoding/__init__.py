"""Sampling, beam search, re-ranking and Monte Carlo rollouts."""
