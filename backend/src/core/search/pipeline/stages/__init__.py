"""One module for each stage, named as its step is."""
