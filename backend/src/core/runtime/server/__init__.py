"""The HTTP server and the MCP server. This file imports nothing: FastAPI is an extra."""
