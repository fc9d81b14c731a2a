"""Learning a tuned plan from a sample: bins, trees and weights. Counting then goes the usual way."""
