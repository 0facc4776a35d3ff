"""Hosted models: their protocols, connections and retries."""
