"""The stages and gates of a search, as steps of a run."""
