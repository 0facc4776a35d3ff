"""How results and reports look on a terminal."""
