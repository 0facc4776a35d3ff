"""The coding assistant: it plans and drafts, and the user reviews and applies."""
