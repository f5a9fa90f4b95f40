"""Constants in the form that NumPy takes quickest.

It would convert a Python number afresh at each use, which costs as much as the sum.
"""

import numpy as np
from numpy.typing import NDArray


def byte(value: int) -> NDArray[np.uint8]:
    return np.array(value, np.uint8)


def number(value: int) -> NDArray[np.uint32]:
    return np.array(value, np.uint32)


def single(value: float) -> NDArray[np.float32]:
    return np.array(value, np.float32)
