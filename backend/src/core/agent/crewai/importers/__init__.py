"""Reading and checking a crew's files, for the template loader."""
