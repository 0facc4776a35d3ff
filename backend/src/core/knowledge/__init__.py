"""Documents and their retrieval."""
