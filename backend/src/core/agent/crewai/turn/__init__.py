"""One run of the crew: its prompts, its agents at work, and its answer."""
