"""What a request needs, worked out before any chat model is called."""
