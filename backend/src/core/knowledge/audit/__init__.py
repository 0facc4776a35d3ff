"""The audit trail of searches and thoughts: its rows, metrics and alerts."""
