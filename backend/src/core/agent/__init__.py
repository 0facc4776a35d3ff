"""Agents: the loop of model and tool calls, its prompts, and the crew built from them."""
