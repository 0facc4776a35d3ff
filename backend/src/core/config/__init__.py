"""Settings, and the reading of users' files."""
