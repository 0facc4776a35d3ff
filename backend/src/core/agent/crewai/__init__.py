"""The crew: its template, its factory and the bridge to CrewAI."""
