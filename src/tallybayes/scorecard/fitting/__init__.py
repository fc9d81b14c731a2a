"""Learning a scorecard from a sample of rows."""
