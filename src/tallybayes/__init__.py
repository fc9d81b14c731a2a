"""Naive Bayes that is instant and explains itself."""
