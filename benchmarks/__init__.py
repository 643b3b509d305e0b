"""Speed and peak memory beside a baseline: `python -m benchmarks --help`."""
