"""The HTTP API. A route parses, calls the library, and returns."""
