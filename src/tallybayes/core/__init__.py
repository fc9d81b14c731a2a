"""Batch --(Plan)--> Tally --> Scorer --> decision, held together by Model."""
