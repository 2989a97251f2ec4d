"""The checks accept right answers that differ from the solutions, and explain odd ones."""

import textwrap

import matplotlib.style
import pytest

from nn.course import judge
from notebooks.regenerate import FOLDER
from tests.notebooks.reading import EXERCISES


def verdict_on(number, answer):
    """With the solutions to the exercises above it."""
    exercise, names = EXERCISES[number], {}
    with matplotlib.style.context({}):  # undoes the notebook's style
        exec("\n".join([*exercise.before, exercise.answer.source, textwrap.dedent(answer)]), names)
    return eval(exercise.check.source, names | {"check": judge})


RECURSIVE_ORDER = """
    def ordered(output):
        nodes = []
        def visit(node):
            if node not in nodes:
                for parent, _ in node.parents:
                    visit(parent)
                nodes.append(node)
        visit(output)
        return nodes
"""
PUSHING_AT_ONCE = """
    def backward(node, first=True):
        if first:
            node.grad = 1.0
        for parent, local in node.parents:
            parent.grad += node.grad * local
            backward(parent, False)
"""
EVERY_PATH = """
    def backward(output):
        waiting = [(output, 1.0)]
        while waiting:
            node, upstream = waiting.pop()
            node.grad += upstream
            waiting += [(parent, upstream * local) for parent, local in node.parents]
"""
BREADTH_FIRST = """
    def backward(output):
        output.grad, waiting = 1.0, [output]
        for node in waiting:
            for parent, local in node.parents:
                parent.grad += node.grad * local
                if parent not in waiting:
                    waiting.append(parent)
"""
SHARING_ARRAYS = """
    def backward(output):
        nodes = [output]
        for node in nodes:
            nodes += [parent for parent, _ in node.parents]
        grads = {output: np.ones_like(output.data)}
        for node in sorted(set(nodes), key=lambda node: -node.number):
            node.grad = node.grad + grads[node]
            for parent, rule in node.parents:
                share = unbroadcast(rule(grads[node]), parent.data.shape)
                if parent in grads:
                    grads[parent] += share
                else:
                    grads[parent] = share
"""
COUNTING_USERS = """
    def ordered(output):
        users, waiting = {output: 0}, [output]
        for node in waiting:
            for parent, _ in node.parents:
                if parent not in users:
                    waiting.append(parent)
                users[parent] = users.get(parent, 0) + 1
        ready = [output]
        for node in ready:
            for parent, _ in node.parents:
                users[parent] -= 1
                if not users[parent]:
                    ready.append(parent)
        return ready[::-1]
"""


@pytest.mark.parametrize(
    ("number", "answer", "diagnosis"),
    [
        ("3.2", "def flip(w, x, target): pass", "Is a `return` missing?"),
        ("3.2", "def flip(w, x, target): return 1 / 0", "raised ZeroDivisionError"),
        ("3.2", "flip = 3", "Expected a function, got int"),
        ("2.2", "bound = 'fifty'", "Expected numbers for bound"),
        ("2.2", "bound = [50, 50]", "Expected a single number for bound, got shape (2,)"),
        ("11.3", RECURSIVE_ORDER, "too deep for recursion"),
        ("11.4", PUSHING_AT_ONCE, "passes its gradient on twice"),
        ("11.4", EVERY_PATH, "You walk every path"),
        ("11.4", BREADTH_FIRST, "before it is whole"),
        ("12.2", SHARING_ARRAYS, "share one gradient array"),
    ],
    ids=lambda text: text[:20].strip(),
)
def test_an_answer_of_another_kind_is_explained(number, answer, diagnosis):
    assert diagnosis in repr(verdict_on(number, answer))


@pytest.mark.parametrize(
    ("number", "answer"),
    [
        ("1.1", "weights, threshold = [5, 1.5, 2], 6"),
        ("3.1", "hidden_labels = [[1, 1], [0, 1], [1, 0], [1, 1]]"),
        ("4.1", "largest_step = 0.333"),
        ("6.1", "def lambert_rule(g, y, x): return g * y / (x * (1 + y))"),
        ("6.2", "def log_cosh(z): return abs(z) + np.log1p(np.exp(-2 * abs(z))) - np.log(2)"),
        ("7.3", "def weight(x): return 2 / (0.5 + x)"),
        ("8.3", "standard_error = 0.0458"),
        ("9.2", "tag_loss = nn.binary_cross_entropy_with_logits"),
        ("11.2", "def sigmoid(a): return 0.5 + 0.5 * tanh(a / 2)"),
        ("11.3", COUNTING_USERS),
        ("12.2", SHARING_ARRAYS.replace("] += share", "] = grads[parent] + share")),
        ("14.1", "def MyBatchNorm(features): return nn.BatchNorm(features, dtype='float64')"),
    ],
    ids=lambda text: text[:20].strip(),
)
def test_other_right_answers_pass_too(number, answer):
    verdict = verdict_on(number, answer)
    assert verdict, verdict


def test_a_notebook_that_imports_course_finds_it_and_its_style(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    from course import CHECKS, check, show

    with matplotlib.style.context(FOLDER / "course.mplstyle"):
        assert not matplotlib.rcParams["axes.spines.top"]
    numbers = {f"{notebook}.{i}" for notebook in range(1, 11) for i in (1, 2, 3)}
    assert numbers <= set(CHECKS) and callable(show)
    assert check("1.1", ..., ...).status == "unanswered"
    assert check("1.2", lambda X, W, b: ...).status == "unanswered"
    assert repr(check("2.2", 50)) == "✓ Exercise 2.2 is right."
