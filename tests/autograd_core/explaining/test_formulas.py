import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from matplotlib.mathtext import MathTextParser
from scipy import special

import autograd_core as ag
from tests.autograd_core.explaining.examples import chain, neuron, programs, run

FUNCTIONS = vars(np) | {"relu": lambda x: np.maximum(x, 0), "sigmoid": special.expit}
FUNCTIONS |= {"softmax": lambda x: special.softmax(x, -1), "inv": np.linalg.inv}
FUNCTIONS |= {"log_softmax": lambda x: special.log_softmax(x, -1), "digamma": special.digamma}


def evaluate(formula, values):
    """The printed text, run by Python and NumPy alone."""
    *shared, last = str(formula).splitlines()
    names = FUNCTIONS | {name: np.asarray(value)[()] for name, value in values.items()}
    with np.errstate(all="ignore"):
        exec("\n".join(shared), names)
        return eval(last, names)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(programs)
def test_printed_formulas_evaluate_to_the_engines_numbers_also_at_other_points(program):
    y, leaves, _ = run(program, (0.7, -1.3, 0.4))
    expression, derivatives = ag.formula(y), [ag.formula(y, wrt=x) for x in leaves]
    for point in [(0.7, -1.3, 0.4), (-0.9, 0.6, 1.7)]:
        y, leaves, named = run(program, point)
        y.backward()
        values = {name: node.data for name, node in named.items()}
        assert evaluate(expression, values) == pytest.approx(y.data, rel=1e-9, abs=1e-12)
        for x, derivative in zip(leaves, derivatives, strict=True):
            assert evaluate(derivative, values) == pytest.approx(x.grad, rel=1e-9, abs=1e-12)


@pytest.mark.parametrize(
    ("f", "expression", "derivative"),
    [
        (lambda x: x * 1 + 0, "x", "1"),
        (lambda x: x**3, "x**3", "3 * x**2"),
        (lambda x: x * x, "x * x", "2 * x"),
        (lambda x: 1 / x, "1 / x", "-1 / x**2"),
        (lambda x: (x - 1) ** 2 / 2, "(x - 1)**2 / 2", "x - 1"),
        (lambda x: x * ag.log(x), "x * log(x)", "log(x) + 1"),
        (lambda x: ag.exp(-(x**2) / 2), "exp(-x**2 / 2)", "-exp(-x**2 / 2) * x"),
        (lambda x: (-x) ** 2, "(-x)**2", "2 * x"),
        (lambda x: x**x, "x**x", "x * x**(x - 1) + x**x * log(x)"),
        (ag.sigmoid, "sigmoid(x)", "sigmoid(x) * (1 - sigmoid(x))"),
        (lambda x: x / (1 + x), "x / (1 + x)", "1 / (x + 1)**2"),
        (ag.relu, "relu(x)", "where(x > 0, 1, 0)"),
        (ag.grad(ag.sin), "cos(x)", "-sin(x)"),
    ],
)
def test_textbook_derivatives(f, expression, derivative):
    x = ag.Value(0.7, name="x")
    assert (str(ag.formula(f(x))), str(ag.formula(f(x), wrt=x))) == (expression, derivative)


def test_named_nodes_stay_symbols():
    y, w, _, _ = neuron()
    derivative = ag.formula(y, wrt=w)
    assert str(ag.formula(y)) == "tanh(w * x + b)"
    assert str(derivative) == "(1 - y**2) * x"
    assert derivative.symbols == {"y": math.tanh(0.5), "x": 2}
    assert derivative.latex == r"\left(1 - y^{2}\right) \, x"
    assert r"\frac{\partial y}{\partial w} = " in derivative._repr_latex_()


def test_the_variable_may_be_an_inner_node_or_absent():
    x = ag.Value(2.0, name="x")
    h = (x * x).named("h")
    assert str(ag.formula(h * h + h, wrt=h)) in ("1 + 2 * h", "2 * h + 1")
    assert str(ag.formula(h, wrt=h)) == "1"
    assert str(ag.formula(h, wrt=ag.Value(1.0))) == "0"


@pytest.mark.parametrize("at", [-1.0, 0.0])
def test_an_unselected_branch_adds_nothing(at):
    x = ag.Value(at, name="x")
    root = ag.sqrt(x)
    derivative = ag.formula(ag.where(x > 0, root, 0) + ag.where(x > 1, root * x, x), wrt=x)
    assert evaluate(derivative, {"x": at}) == 1
    assert evaluate(derivative, {"x": 4.0}) == pytest.approx(0.25 + 3)


def test_an_entry_that_indexing_left_out_adds_nothing():
    x = ag.Tensor([-1.0, 4.0], requires_grad=True, name="x")
    with np.errstate(invalid="ignore"):
        derivative = ag.formula(ag.sqrt(x)[1], wrt=x)
    assert str(derivative).splitlines()[-1].startswith("where(")


def test_a_guard_is_printed_where_it_is_active():
    a, b = ag.Value(0.0, name="a"), ag.Value(2.0, name="b")
    derivative = ag.formula(a**b, wrt=b)
    assert evaluate(derivative, derivative.symbols) == 0


def test_size_stays_linear_where_the_expanded_text_would_double():
    def size(depth):
        y = x = ag.Value(0.5, name="x")
        for _ in range(depth):
            y = ag.sin(y) * ag.cos(y) + y
        return len(str(ag.formula(y, wrt=x)))

    assert size(200) < 12.5 * size(20)  # 10 times the lines, with a digit more in each name


def test_a_chain_of_2000_ops_prints_and_evaluates():
    y = x = ag.Value(0.5, name="x")
    for _ in range(1000):
        y = ag.tanh(y / 0.99)
    y.backward()
    assert evaluate(ag.formula(y, wrt=x), {"x": 0.5}) == pytest.approx(x.grad, rel=1e-9, abs=0)
    assert evaluate(ag.formula(chain(2000)), {"x": 0.5}) == pytest.approx(chain(2000).data)


def matrices():
    rng = np.random.default_rng(0)
    shapes = {"X": (4, 3), "W": (2, 3), "b": (2,), "v": (3,), "A": (3, 3)}
    return [ag.Tensor(rng.normal(size=s), True, name) for name, s in shapes.items()]


def test_a_layers_weight_gradient():
    X, W, b, v, _ = matrices()
    assert str(ag.formula(X @ W.T + b, wrt=W)) == "G.T @ X"
    assert ag.formula(X @ W.T + b, wrt=W).latex == r"G^{\top} \, X"
    assert str(ag.formula(X @ W.T + b, wrt=b)) == "sum(G, axis=0)"
    assert str(ag.formula(ag.tanh(W @ v).named("h"), wrt=W)) == "outer(G * (1 - h**2), v)"


@pytest.mark.parametrize(
    "f",
    [
        lambda X, W, b, v, A: ((ag.relu(X @ W.T + b) - 1) ** 2).mean(),
        lambda X, W, b, v, A: ag.logsumexp(W @ ag.tanh(A @ v) + b),
        lambda X, W, b, v, A: v @ A @ v - ag.linalg.norm(v) * X.std(),
        lambda X, W, b, v, A: ag.where(X > 0, ag.sqrt(abs(X)), -X * v).sum(0) @ v,
        lambda X, W, b, v, A: ag.concatenate([X, W]).max(axis=0) @ ag.linalg.inv(A) @ v,
    ],
)
def test_matrix_formulas_evaluate_to_the_gradients(f):
    tensors = matrices()
    y = f(*tensors)
    y.backward()
    for x in tensors:
        derivative = ag.formula(y, wrt=x)
        result = evaluate(derivative, derivative.symbols)
        assert result.shape == x.shape
        np.testing.assert_allclose(result, 0 if x.grad is None else x.grad, atol=1e-12)


@pytest.mark.parametrize("name", ["x", "a_rather_long_name"])
def test_a_long_formula_is_broken_into_lines_that_fit(name):
    leaves = [ag.Value(i / 40, name=f"{name}{i}") for i in range(40)]
    y = sum(ag.tanh(a * b) for a, b in pairwise(leaves))
    formula = ag.formula(y)
    assert max(map(len, str(formula).splitlines())) <= 80
    assert evaluate(formula, formula.symbols) == pytest.approx(y.data)


def test_a_users_op_prints_by_name_and_its_rule_is_used():
    x = ag.Value(2.0, name="x")
    cube = ag.primitive("cube", lambda x: x**3, lambda g, y, x: g * 3 * x**2)
    opaque = ag.primitive("h0", special.itstruve0, lambda g, y, x: g * special.struve(0, x))
    for name in ("square", "add", "power", "getitem", "pick"):  # the names of built-in ops
        y = ag.primitive(name, cube.forward, *cube.rules)(x)
        assert str(ag.formula(y)) == f"{name}(x)" and f"y = {name}(x)" in repr(ag.explain(y))
    assert str(ag.formula(cube(x))) == "cube(x)"
    assert str(ag.formula(cube(x), wrt=x)) == "3 * x**2"
    assert str(ag.formula(opaque(x), wrt=x)) == "h0_rule0(1, x)"


@settings(derandomize=True, deadline=None, max_examples=8)
@given(programs)
def test_the_latex_parses(program):
    y, leaves, _ = run(program[:5], (0.7, -1.3, 0.4))
    for line in ag.formula(y, wrt=leaves[2]).latex.splitlines():
        if "{aligned}" not in line:
            line = line.replace("&=", "=").removesuffix("\\\\")
            assert MathTextParser("path").parse(f"${line}$").width > 0


def test_names_in_latex():
    def latex(name):
        return ag.formula(ag.Value(1.0, name=name)).latex

    assert latex("θ₁") == latex("theta1") == r"\theta_{1}"
    assert latex("w_in") == "w_{in}"
    assert latex("a_b_c & 5%") == r"\mathrm{a\_b\_c\ \&\ 5\%}"
    assert latex("{p|q}\\") == r"\mathrm{\{p|q\}\backslash }"
    assert latex("0.weight") == "W_{0}"
    assert latex("hidden.bias") == r"b_{\mathrm{hidden}}"


def test_bad_input_is_named():
    y = neuron()[0]
    with pytest.raises(TypeError, match="wrt must be a Value or a Tensor, got str"):
        ag.formula(y, wrt="x")
    with pytest.raises(ValueError, match="requires_grad=True"):
        ag.formula(y, wrt=ag.Tensor(1.0))
