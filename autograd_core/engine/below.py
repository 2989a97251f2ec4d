"""The one place where the engine reaches down into the folders that are built on it.

Operators are spelt with ops, and NumPy and pickle call methods of ours. Those ops and methods
import only op.py and operand.py, so there is no circle among the files.
"""

from .. import ops
from ..ops.promotion import narrowed, plain_constant
from ..ops.selection import Selection
from ..tensors import advice, numpy_protocols, pickling
from ..tensors.methods import ArrayMethods

__all__ = [
    "ArrayMethods",
    "Selection",
    "advice",
    "narrowed",
    "numpy_protocols",
    "ops",
    "pickling",
    "plain_constant",
]
