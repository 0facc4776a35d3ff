"""What a search is about, and its rules. Nothing here waits on the world."""
