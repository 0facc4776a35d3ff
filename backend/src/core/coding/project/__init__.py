"""The user's project: what may be read of it, and the two files that are written."""
