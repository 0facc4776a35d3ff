"""Know what an edit to the YAML does before it ships."""
