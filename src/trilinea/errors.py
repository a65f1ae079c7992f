"""Errors and warnings that are the user's to act on. Anything else is a bug."""

from collections.abc import Sequence
from os import PathLike

OUT_OF_MEMORY = "Error: out of memory. Crop the wavelengths, or use fewer cores with --jobs."


class TrilineaError(ValueError):
    """Input that Trilinea cannot use. The message says why, and what to do."""


class ReadError(TrilineaError):
    """One file that cannot be read."""

    def __init__(self, path: str | PathLike[str], cause: str) -> None:
        super().__init__(path, cause)
        self.path = path
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


class StudyError(TrilineaError):
    """Every problem found in a study or a recipe, so that one round of edits mends them all."""

    def __init__(self, problems: Sequence[str]) -> None:
        super().__init__(problems)
        self.problems = list(problems)

    def __str__(self) -> str:
        if len(self.problems) == 1:
            return self.problems[0]
        items = ("- " + problem.replace("\n", "\n  ") for problem in self.problems)
        return "\n".join([f"{len(self.problems)} problems:", *items])


class TrilineaWarning(UserWarning):
    """A result that stands, but needs a look."""
