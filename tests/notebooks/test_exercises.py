"""The checks accept right answers that differ from the solutions, and explain odd ones."""

import re
import textwrap

import matplotlib.style
import pytest

from nn.course import judge
from notebooks.regenerate import NOTEBOOKS
from tests.notebooks.reading import EXERCISES, code_cells, read


def verdict_on(number, answer):
    """With the solutions to the exercises above it."""
    exercise, names = EXERCISES[number], {}
    with matplotlib.style.context({}):  # undoes the notebook's style
        exec("\n".join([*exercise.before, exercise.answer.source, textwrap.dedent(answer)]), names)
    return eval(exercise.check.source, names | {"check": judge})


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
        ("11.4", PUSHING_AT_ONCE, "passes its gradient on twice"),
        ("11.4", EVERY_PATH, "You walk every path"),
        ("11.4", BREADTH_FIRST, "before it is complete"),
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
        ("11.6", COUNTING_USERS.replace("def ordered", "def ordered_by_loop")),
        ("12.2", SHARING_ARRAYS.replace("] += share", "] = grads[parent] + share")),
        ("14.1", "def MyBatchNorm(features): return nn.BatchNorm(features, dtype='float64')"),
    ],
    ids=lambda text: text[:20].strip(),
)
def test_other_right_answers_pass_too(number, answer):
    verdict = verdict_on(number, answer)
    assert verdict, verdict


def test_a_partly_right_repair_gets_a_verdict_for_each_run():
    unfinished = """
        def repaired_b(): return training_run("B")
        def repaired_c(): raise NotImplementedError
        repaired_d = repaired_e = repaired_c
    """
    headline, a, b, c, *_ = repr(verdict_on("15.2", unfinished)).splitlines()
    assert "repaired 1 of the 5" in headline and "Run A is right" in a
    assert "Run B is not right yet. It is still broken" in b and "Run C is not answered" in c


def test_the_faults_of_the_broken_runs_cannot_be_read_in_the_notebook():
    given = [cell for cell in code_cells(read(NOTEBOOKS[14])) if "SOLUTION" not in cell.source]
    assert not re.search(r"MLP|SGD|Adam|255", "".join(cell.source for cell in given))


def test_no_picture_shows_the_result_of_the_backward_pass_on_paper():
    notebook = read(NOTEBOOKS[4])
    (task,) = [cell.source for cell in notebook.cells if "**Try it" in cell.source]
    asked = [float(re.search(rf"\${name} = (\S+?)\$", task)[1]) for name in "wxb"]
    shown = [
        [float(number) for number in re.findall(r'Value\((\S+), name="[wxb]"', cell.source)]
        for cell in code_cells(notebook)
    ]
    assert [0.5, 2, -1] in shown and asked not in shown
