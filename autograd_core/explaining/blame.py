"""`detect_nonfinite`: stop at the op that first makes a NaN or an infinity."""

from __future__ import annotations

import linecache
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import FrameType
from typing import Any

import numpy as np

from ..engine.graph import Node, backpropagate
from ..engine.mode import switch_mode
from ..engine.op import Op
from ..tensors.labels import name_of
from ..tensors.variable import Variable
from . import numbers
from .entries import op_key

NOT_THE_USERS = {"autograd_core", "nn", "numpy", "contextlib"}
REMEMBERED = 200_000  # how many of the latest ops keep their line, so that memory stays bounded

ADVICE = {
    "log": "Keep its input above 0. For probabilities, use log_sigmoid or log_softmax on logits.",
    "exp": "Keep its input small, or use logsumexp, softmax or softplus, which do not overflow.",
    "sqrt": "Keep its input above 0, where the slope is finite: add a small number such as 1e-12.",
    "divide": "Keep the divisor away from 0.",
    "power": "A fractional power needs a base above 0, and a large one may overflow.",
}
OTHER_ADVICE = (
    "Keep the inputs in the op's domain. If they grew in training, lower the learning rate."
)


class NonFiniteError(FloatingPointError):
    """An op made a NaN or an infinity from finite numbers.

    `detect_nonfinite` raises it.

    Attributes
    ----------
    op : str
        The name of the op.
    phase : {"forward", "backward"}
        The pass in which it happened.
    inputs : tuple
        The values of the op's inputs.
    filename, lineno : str, int
        The line of your code that applied the op.
    """

    op: str
    phase: str
    inputs: tuple[Any, ...]
    filename: str
    lineno: int
    what: str  # the message without the place and the advice


@contextmanager
def detect_nonfinite() -> Iterator[None]:
    """Raise `NonFiniteError` at the first op that turns finite numbers into NaN or infinity.

    Use it in a `with` block. It checks the ops on Values and Tensors in this thread, and their
    derivatives. Compiled functions run eagerly inside the block, so it is slow.

    Examples
    --------
    >>> try:
    ...     with ag.detect_nonfinite():
    ...         ag.log(ag.Value(0.0))
    ... except ag.NonFiniteError as error:
    ...     print(error.op, error.phase)
    log forward
    """
    with switch_mode(watcher=Detector()), np.errstate(all="ignore"):  # we report, not NumPy
        yield


class Detector:
    """The watcher that `detect_nonfinite` installs."""

    def __init__(self) -> None:
        self.lines: deque[tuple[int, tuple[str, int]]] = deque(maxlen=REMEMBERED)
        self.from_data: set[int] = set()  # nodes whose gradient came from a NaN or inf in the data

    def forward(self, op: Op, inputs: list[Any], output: Any, node: Node) -> None:
        line = _users_line()
        self.lines.append((node.number, line))
        if np.isfinite(output).all():
            return
        fault = _first_fault(op, output, inputs)
        # A backward pass that builds a graph applies ops too. We leave those to `backward`, which
        # sees each result after the branches that `where` did not select have been set to 0.
        if fault is not None and not any(f.f_code is backpropagate.__code__ for f in _frames()):
            bad, values, where = fault
            what = f"{_call(op, values)} made {bad}{where} in the forward pass"
            raise _error(what, op, "forward", inputs, line)

    def backward(
        self, node: Node, position: int, upstream: Any, contribution: Any, total: Any
    ) -> None:
        upstream, contribution, total = (
            x._data if isinstance(x, Variable) else x for x in (upstream, contribution, total)
        )
        if np.isfinite(total).all():
            return
        op, parent, inputs = node.op, node.inputs[position], [x.value for x in node.inputs]
        assert op is not None
        receiver = name_of(parent) or ("its input" if len(inputs) == 1 else f"input {position + 1}")
        if fault := _first_fault(op, contribution, [upstream, node.value, *inputs]):
            bad, (g, _, *values), where = fault
            what = (
                f"{_call(op, values)} passed {bad}{where} to {receiver} in the backward pass, "
                f"from an upstream gradient of {numbers.line(g)}"
            )
        elif np.isfinite(contribution).all() and parent.number not in self.from_data:
            what = (
                f"{_call(op, inputs)} passed {numbers.line(contribution)} to {receiver} in the "
                "backward pass, and the sum of the gradients there overflowed"
            )
        else:
            self.from_data.add(parent.number)
            return
        line = next((line for number, line in self.lines if number == node.number), None)
        if line is None:
            what += ". The op's line was not recorded, so this is where the backward pass began"
        raise _error(what, op, "backward", inputs, line or _users_line())


def _first_fault(op: Op, result: Any, sources: Sequence[Any]) -> tuple[str, list[Any], str] | None:
    """Find the first NaN or inf that came from finite numbers. Give it, them, and its place."""
    bad = ~np.isfinite(result)
    finite = [np.isfinite(x) for x in sources]
    by_entry = op.kind == "elementwise" and bad.shape == np.broadcast_shapes(*map(np.shape, finite))
    for mask in finite:
        bad = bad & (mask if by_entry else mask.all())
    if not bad.any():
        return None
    index = tuple(map(int, np.unravel_index(np.argmax(bad), bad.shape)))
    values = [np.broadcast_to(x, bad.shape)[index] if by_entry else x for x in sources]
    where = f" at entry {list(index)} ({bad.sum():,} of {bad.size:,} are bad)" if index else ""
    return numbers.number(np.asarray(result)[index]), values, where


def _call(op: Op, values: Sequence[Any]) -> str:
    shown = [numbers.line(x) for x in values[:4]] + ["…"] * (len(values) > 4)
    return f"{op.name}({', '.join(shown)})"


def _error(
    what: str, op: Op, phase: str, inputs: Sequence[Any], line: tuple[str, int]
) -> NonFiniteError:
    code = linecache.getline(*line).strip()
    place = f"{what}, at {line[0]}, line {line[1]}" + (f":\n    {code}" if code else ".")
    error = NonFiniteError(f"{place}\n{ADVICE.get(op_key(op), OTHER_ADVICE)}")
    error.op, error.phase, (error.filename, error.lineno) = op.name, phase, line
    error.what = what
    error.inputs = tuple(x.copy() if isinstance(x, np.ndarray) else x for x in inputs)
    return error


def _frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame
        frame = frame.f_back


def _users_line() -> tuple[str, int]:
    for frame in _frames():
        if frame.f_globals.get("__name__", "").partition(".")[0] not in NOT_THE_USERS:
            break
    return frame.f_code.co_filename, frame.f_lineno
