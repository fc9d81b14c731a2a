"""A writer for each format that is written."""
