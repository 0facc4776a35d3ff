"""Hosted models: their protocols and connections."""
