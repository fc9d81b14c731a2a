"""The stated limits. Past one of them tallybayes refuses, rather than exhaust the machine."""

MAX_CLASSES = 20_000
MAX_COLUMNS = 100_000  # of a file; arrays and sparse matrices are bounded by MAX_MODEL_CELLS
MAX_CATEGORIES = 20_000_000  # in one model
MAX_CELL_BYTES = 16 * 2**20
MAX_MODEL_CELLS = 500_000_000  # numbers in one table of statistics, 4 GB
MAX_GUESSES = 100_000_000  # rows times classes, in learning from unlabelled rows
MAX_ROW_BYTES = 64 * 2**20  # one line of a text file
