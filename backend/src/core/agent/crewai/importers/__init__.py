"""Read a project that was written for CrewAI as if it were Crewyard's YAML."""
