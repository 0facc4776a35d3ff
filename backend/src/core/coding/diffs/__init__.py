"""From the edits that a model writes to a patch that applies."""
