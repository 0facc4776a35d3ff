"""Calls to models."""
