"""A metric of the kind `matrix`, which travels as n labels and then n rows of n cells."""

import math
from collections.abc import Sequence


def matrix_labels(values: Sequence[int]) -> list[int]:
    """Empty unless the values are a whole matrix."""
    size = math.isqrt(len(values))
    return list(values[:size]) if len(values) == size * (size + 1) else []


def matrix_cells(values: Sequence[int]) -> dict[tuple[int, int], int]:
    """The measured cells by the labels of their row and column."""
    labels = matrix_labels(values)
    places = ((row, column) for row in labels for column in labels)
    cells = zip(places, values[len(labels) :], strict=False)
    return {place: value for place, value in cells if value}
