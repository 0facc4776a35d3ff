"""Runs: steps, journal, budgets and events."""
