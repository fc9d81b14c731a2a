"""The tuned model: a table per column, a few tables over pairs, and trees where they pay."""
