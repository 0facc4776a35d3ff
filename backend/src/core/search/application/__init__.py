"""Putting a search together, and what callers use."""
