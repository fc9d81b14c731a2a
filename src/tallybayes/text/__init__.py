"""From documents to n-grams, and the vocabulary that numbers them. No Python object is made per token."""
