"""What `help` shows for ops and array functions. tests/test_docs.py runs their examples."""

import inspect
import subprocess
import sys

import pytest

import autograd_core as ag
from autograd_core.extend import Op
from autograd_core.ops import on_demand

PUBLIC = on_demand.FUNCTIONS | {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (ag.ops, ag.linalg, ag.random)
    for name in module.__all__
    if name not in ("Key", "matmul")  # a type, and the op behind ag.matmul
}


def test_every_name_has_an_example():
    assert [name for name, thing in PUBLIC.items() if ">>> " not in thing.__doc__] == []


def test_an_op_names_each_of_its_inputs():
    ops = [op for op in [*PUBLIC.values(), *vars(ag.extend).values()] if isinstance(op, Op)]
    for op in ops:
        kinds = [p.kind for p in inspect.signature(op).parameters.values()]
        assert kinds.count(inspect.Parameter.POSITIONAL_ONLY) == len(op.rules), op
    assert str(inspect.signature(ag.where)) == "(condition, a, b, /)"
    assert str(inspect.signature(ag.extend.place)) == "(x, labels, /, *, classes)"


@pytest.mark.parametrize(
    ("function", "entry"),
    [
        (ag.sum, "axis : int, tuple of int or None\n"),
        (ag.cumsum, "axis : int or None\n"),
        (ag.stack, "axis : int\n    The position of the new axis"),
        (ag.swapaxes, "axis1, axis2 : int\n"),
    ],
)
def test_a_parameter_is_described_once_and_its_own_text_wins(function, entry):
    assert entry in function.__doc__ and function.__doc__.count("\naxis") == 1


def test_the_package_works_without_docstrings():
    program = "import autograd_core as ag; print(ag.linalg.norm([3.0, 4.0]), ag.median([1, 2, 6]))"
    done = subprocess.run([sys.executable, "-OO", "-c", program], capture_output=True, text=True)
    assert done.stdout.split() == ["5.0", "2.0"], done.stderr
