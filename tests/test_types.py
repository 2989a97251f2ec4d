"""What `mypy --strict` makes of a user's script."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

# Strict mode reports an `ignore` that is not needed, so each one asserts an error.
SCRIPT = """
from typing import Any, assert_type

import numpy as np
from numpy.typing import NDArray

import autograd_core as ag
import nn
from autograd_core import Tensor, Value

tensor, value, array = Tensor([1.0, 2.0]), Value(1.0), np.ones(2)

ag.expp(tensor)  # type: ignore[attr-defined]
ag.linalg.slove  # type: ignore[attr-defined]
tensor.summ()  # type: ignore[attr-defined]
tensor.sum(axes=0)  # type: ignore[call-arg]
ag.sum(tensor, axes=0)  # type: ignore[call-overload]
ag.exp(None)  # type: ignore[call-overload]

assert_type(ag.exp(tensor), Tensor)
assert_type(ag.exp(value), Value)
assert_type(ag.exp(array), NDArray[Any])
assert_type(ag.exp(2.0), float)
assert_type(ag.maximum(0, value), Value)
assert_type(ag.maximum(array, tensor), Tensor)
assert_type(ag.maximum(array, value), Tensor)
assert_type(ag.where(array > 0, 0.0, tensor), Tensor)
assert_type(ag.sum(tensor, axis=0), Tensor)
assert_type(ag.sum(array, axis=0), NDArray[Any])
assert_type(ag.dot(array, tensor), Tensor)
assert_type(ag.stack([value, value]), Tensor)
assert_type(ag.kron(array, tensor), Tensor)
assert_type(ag.scipy.linalg.expm(tensor), Tensor)
assert_type(ag.linalg.norm(tensor), Tensor)

assert_type(tensor * 2, Tensor)
assert_type(2 ** -tensor / value, Tensor)
assert_type(tensor @ array, Tensor)
assert_type((tensor > 0) & (tensor < 1), Tensor)
assert_type(value * 2, Value)
assert_type(1 - abs(value) * value, Value)
assert_type(value * tensor, Tensor)
assert_type(value * array, Tensor)
assert_type(tensor.sum(), Tensor)
assert_type(tensor[0], Tensor)
assert_type(tensor.reshape(1, 2).T.mean(axis=0, keepdims=True).tanh(), Tensor)
assert_type(value.tanh(), Value)
assert_type([row for row in tensor], list[Tensor])
(array @ tensor).sum().backward()

assert_type(ag.grad(lambda x: ag.exp(x).sum())(array), NDArray[Any])
assert_type(ag.grad(ag.grad(ag.tanh))(1.0), float)
assert_type(ag.value_and_grad(ag.sum)(array), tuple[float, NDArray[Any]])
assert_type(ag.grad(lambda x: (x, "aux"), has_aux=True)(1.0), tuple[float, Any])
assert_type(ag.hessian(ag.prod)(array), NDArray[Any])
assert_type(ag.scan(lambda total, x: (total + x, None), 0.0, array)[0], float)
assert_type(ag.while_loop(lambda n: n < 9, lambda n: n + 1, 0), int)
assert_type(ag.cond(value > 0, lambda: tensor, lambda: -tensor), Tensor)
assert_type(ag.stop_gradient({"w": tensor}), dict[str, Tensor])
assert_type(ag.flatten([1.0])[1](array), list[float])
assert_type(ag.random.normal(ag.random.key(0), (2, 3)), NDArray[Any])
ag.grad(tensor)  # type: ignore[call-overload]
ag.vmap(ag.exp, in_axes=0.5)  # type: ignore[arg-type]

model = nn.Sequential(nn.Linear(2, 1), nn.Tanh())
assert_type(model(array), Tensor)
assert_type(nn.functional_call(model, {}, array), Tensor)
assert_type(nn.load("path"), nn.Module)
nn.Linaer(2, 1)  # type: ignore[attr-defined]
assert_type(model(array), Tensor)
assert_type(nn.mse(tensor, array), Tensor)
assert_type(nn.cross_entropy(model(tensor), [0]), Tensor)
assert_type(nn.mse(tensor, array), Tensor)
assert_type(nn.cross_entropy(tensor, [0], reduction="sum"), Tensor)
assert_type(nn.Gaussian(tensor).sample(3), NDArray[Any])
assert_type(nn.diagnose(nn.ReLU(), nn.mse, array, array).findings[0].kind, str)
nn.mse(tensor, array, reduce="sum")  # type: ignore[call-overload]
"""


def test_a_strict_checker_knows_the_names_and_the_types(tmp_path):
    pytest.importorskip("mypy", reason="mypy is not installed")
    (tmp_path / "script.py").write_text(SCRIPT)
    # As with an installed package, only the script's own errors count.
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "script.py"]
    environment = os.environ | {"MYPYPATH": str(Path(__file__).parents[1])}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
