"""Learning from rows that have no label, by expectation-maximisation (EM).

The outcome is a plain model that counts each such row, at a lower weight, in the class guessed for it.
"""
