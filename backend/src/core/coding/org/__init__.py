"""The plan, as an Org file that people edit too."""
