"""A CrewAI project's own code, on CrewAI's own executor, under the journal."""
