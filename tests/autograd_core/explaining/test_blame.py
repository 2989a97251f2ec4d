import inspect
import pickle
import threading

import numpy as np
import pytest

import autograd_core as ag
import nn


def tensor(value):
    return ag.Tensor([value], requires_grad=True)


def blamed(f):
    with pytest.raises(ag.NonFiniteError) as caught, ag.detect_nonfinite():
        f()
    return caught.value


@pytest.mark.parametrize("make", [ag.Value, tensor])
@pytest.mark.parametrize(
    ("f", "at", "op", "phase", "value"),
    [
        (lambda x: (ag.log(x) - 1) ** 2, -1.0, "log", "forward", -1),
        (lambda x: 2 * ag.log(x), -1.0, "log", "forward", -1),
        (lambda x: ag.sqrt(x * x), 0.0, "sqrt", "backward", 0),
        (lambda x: 1 / np.exp(x), 1000.0, "exp", "forward", 1000),
    ],
)
def test_the_first_op_is_blamed_with_its_input_and_its_line(make, f, at, op, phase, value):
    error = blamed(lambda: f(make(at)).backward())
    assert (error.op, error.phase, error.inputs[0]) == (op, phase, value)
    assert (error.filename, error.lineno) == (__file__, f.__code__.co_firstlineno)
    assert f"line {error.lineno}:\n    (lambda x: " in str(error)


def test_the_message_points_to_the_entry():
    error = blamed(lambda: ag.log(ag.Tensor([[1.0, np.nan], [-2.0, 3.0]])))
    assert "log(−2) made NaN at entry [1, 0]" in str(error)
    assert pickle.loads(pickle.dumps(error)).op == "log"


def test_the_line_is_the_users_and_not_the_librarys():
    model = nn.MLP([2, 2, 1], seed=0)
    model[0].weight.data = 3e38
    error = blamed(lambda: model(np.ones((1, 2))))
    assert (error.filename, error.lineno) == (__file__, inspect.currentframe().f_lineno - 1)


@pytest.mark.parametrize("transform", [ag.grad, lambda f: ag.grad(ag.grad(f)), ag.hessian])
def test_transforms_blame_the_same_op(transform):
    error = blamed(lambda: transform(lambda x: ag.sqrt(x * x))(0.0))
    assert (error.op, error.phase) == ("sqrt", "backward")


def test_compiled_functions_are_watched():
    compiled = ag.jit(ag.grad(lambda x: ag.sqrt(x * x).sum()))
    assert blamed(lambda: compiled(np.zeros(2))).op == "sqrt"


@pytest.mark.parametrize("order", [1, 2])
def test_a_backward_branch_that_was_not_selected_is_not_blamed(order):
    f = ag.grad(lambda x: ag.where(x > 0, ag.sqrt(x), 0))
    with ag.detect_nonfinite():
        assert (f if order == 1 else ag.grad(f))(0.0) == 0


def test_infinities_that_came_in_are_not_blamed_on_an_op():
    logits = ag.Tensor([[0, 0, -np.inf]], requires_grad=True)
    x = ag.Value(1.0)
    with ag.detect_nonfinite():
        nn.cross_entropy(logits, [0]).backward()
        (x + x * np.inf + x).backward()
    assert logits.grad.tolist() == [[-0.5, 0.5, 0]]
    assert x.grad == np.inf


def test_a_sum_of_finite_gradients_that_overflows():
    x = ag.Value(1e-300)
    error = blamed(lambda: (x * 1e308 + x * 1e308).backward())
    assert error.phase == "backward" and "overflowed" in str(error)
    assert x.grad == 0


def test_a_graph_from_before_the_block_points_to_the_backward_call():
    y = ag.sqrt(ag.Value(0.0))
    error = blamed(lambda: y.backward())
    assert error.lineno == inspect.currentframe().f_lineno - 1
    assert "not recorded" in str(error)


def test_other_threads_and_later_code_are_not_watched():
    results = []
    with ag.detect_nonfinite():
        thread = threading.Thread(target=lambda: results.append(ag.log(ag.Value(0.0)).data))
        thread.start()
        thread.join()
    assert results == [ag.log(ag.Value(0.0)).data] == [-np.inf]
