"""The entry points: the command line, the server and the worker."""
