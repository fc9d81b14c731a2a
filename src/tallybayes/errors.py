"""The errors that a user can put right. The command line prints them without a traceback."""


class TallyBayesError(ValueError):
    """Bad data, a bad setting or a bad file. The message names the cause and the remedy."""


class DataWarning(UserWarning):
    """The data is not what it seems meant to be, though a result can still be given."""


class ModelFileError(TallyBayesError):
    """A model file is damaged, foreign or from a newer release."""


class NoWeightError(TallyBayesError):
    def __str__(self) -> str:
        return f"Every weight is zero, so there is nothing to {self.args[0]}."


class CellError(TallyBayesError):
    """One cell is at fault. `row` counts from 0, so that a caller can restate it for a whole file."""

    def __init__(self, place: str, row: int, problem: str) -> None:
        super().__init__(place, row, problem)
        self.place = place
        self.row = row
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.place}, row index {self.row}: {self.problem}"


class CellTypeError(CellError, TypeError):
    """A cell holds an object that is neither text nor a number."""
