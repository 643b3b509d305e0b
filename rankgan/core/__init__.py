"""Plumbing that every layer shares: errors, params, files, seeds and devices."""
