"""Crewyard's implementation. Programs import `crewyard`, which holds the public names."""
