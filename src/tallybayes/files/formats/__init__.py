"""A source of rows for each format that is read."""
