"""The trials of benchmarks/limits.py."""
