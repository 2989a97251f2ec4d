"""The ONNX form of every op that has one, by the op's name."""

from .arithmetic import ARITHMETIC
from .loops import LOOPS
from .moves import MOVES

FORMS = ARITHMETIC | MOVES | LOOPS
