"""The crew: its template, its factory, its runs and the adapter to CrewAI."""
