"""`crewyard worker`: the only process that launches DBOS."""
