"""The search agent: from a content need to a ranked, sourced shortlist."""
