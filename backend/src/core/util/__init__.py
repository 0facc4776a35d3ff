"""Small helpers that know nothing of crews or runs."""
