"""The architecture, as a Mermaid diagram."""
