"""The stages of a search. `pipeline` runs them in order."""
