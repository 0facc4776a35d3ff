"""The ways in from outside Python."""
