"""The interface that all the rules share."""

import ast
import pickle
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nn.perceptron
from nn.perceptron import Adaline, ConvergenceWarning, Kozinec, Madaline, Perceptron, Pocket
from tests.nn.perceptron.examples import AND, BITS, noisy

LINEAR = [Perceptron, Pocket, Adaline, Kozinec]
RULES = [*LINEAR, partial(Madaline, rule=1, seed=0), partial(Madaline, rule=2, seed=0)]
every_rule = pytest.mark.parametrize("rule", RULES)


@every_rule
@pytest.mark.parametrize("labels", [(0, 1), (-1, 1), ("yes", "no"), (False, True), (2.5, 0.5)])
def test_any_two_labels(rule, labels):
    y = [labels[bit] for bit in AND]
    model = rule().fit(BITS.tolist(), y)
    assert model.converged_
    assert model.predict(BITS).tolist() == y
    assert model.classes_.tolist() == sorted(labels)
    assert (model.decision_function(BITS) > 0).tolist() == [label == max(labels) for label in y]
    assert model.score(BITS[::-1], y) == 0.5


@every_rule
def test_the_history_ends_at_the_fitted_weights(rule):
    model = rule().fit(BITS, AND)
    history = model.history_
    assert (history.updates[0], history.updates[-1]) == (0, model.updates_)
    assert_array_equal(history.weights[-1][..., :-1], model.coef_)
    assert_array_equal(history.scores(BITS), model.decision_function(BITS))
    assert history.errors(BITS, AND)[-1] == 0


@every_rule
def test_pandas_float32_and_pickling(rule):
    x, y = pd.DataFrame(BITS.astype("float32")), pd.Series(list("aaab"))
    copy = pickle.loads(pickle.dumps(rule().fit(x, y)))
    assert copy.predict(x).tolist() == list("aaab")
    assert copy.history_.errors(x, y)[-1] == 0


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (Perceptron(max_epochs=7), "max_epochs=7"),
        (Pocket(max_epochs=7), "max_epochs=7"),
        (Adaline(max_epochs=2), "still moving at max_epochs=2"),
        (Adaline(), "settled, but misclassify"),
        (Kozinec(), "hulls overlap"),
        (Kozinec(max_updates=1), "max_updates=1"),
        (Madaline(rule=1, seed=0, restarts=1, max_epochs=3), "restarts=1 and max_epochs=3"),
        (Madaline(rule=2, seed=0, restarts=1), "restarts=1"),
    ],
    ids=repr,
)
def test_inseparable_data_warns_once_at_the_callers_line(model, reason):
    x, y = noisy()
    with pytest.warns(ConvergenceWarning, match=reason) as caught:
        model.fit(x, y)
    assert [warning.filename for warning in caught] == [__file__]
    assert not model.converged_
    assert model.score(x, y) < 1


@pytest.mark.parametrize("rule", [Perceptron, Pocket, Adaline])
def test_more_classes_are_each_set_against_the_rest(rule):
    centres = np.repeat([[3, 0], [-3, 3], [-3, -3]], 8, axis=0)
    x, y = centres + np.random.default_rng(0).normal(0, 0.4, (24, 2)), np.repeat(list("cab"), 8)
    model = rule().fit(x, y)
    alone = [rule().fit(x, y == label) for label in "abc"]
    assert model.converged_
    assert_array_equal(model.predict(x), y)
    assert_array_equal(model.coef_, [one.coef_ for one in alone])
    assert_allclose(model.decision_function(x), x @ model.coef_.T + model.intercept_)
    assert model.updates_ == sum(one.updates_ for one in alone)
    assert [history.label for history in model.history_] == list("abc")


def test_the_warning_names_the_classes_that_failed():
    with pytest.warns(ConvergenceWarning, match=r"classes \['middle'\]"):
        Perceptron(max_epochs=50).fit([[-1], [0], [1]], ["left", "middle", "right"])


@pytest.mark.parametrize("rule", [Madaline, Kozinec])
def test_two_class_rules_refuse_three(rule):
    with pytest.raises(ValueError, match="needs two classes, but y has 3"):
        rule().fit(BITS, [0, 1, 2, 2])


@pytest.mark.parametrize("limit", [2, 3, 10, 64])
@pytest.mark.parametrize("epochs", [1, 4, 15])
def test_a_long_history_is_an_even_sample_of_the_whole(limit, epochs):
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        whole = Perceptron(max_epochs=epochs).fit(*noisy()).history_
        kept = Perceptron(max_epochs=epochs, max_history=limit).fit(*noisy()).history_
    assert_array_equal(whole.updates, np.arange(len(whole)))
    assert min(limit / 2, len(whole)) <= len(kept) <= limit
    assert (kept.updates[0], kept.updates[-1]) == (0, whole.updates[-1])
    assert len(set(np.diff(kept.updates[:-1]))) <= 1
    assert_array_equal(kept.weights, whole.weights[kept.updates])
    assert_array_equal(kept.examples, whole.examples[kept.updates])


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([0.1, 0.2], [0, 1], r"reshape\(x, \(-1, 1\)\)"),
        (np.empty((0, 2)), [], "at least one"),
        ([[0, 1], [1]], [0, 1], "all of one length"),
        ([["a"], ["b"]], [0, 1], "real numbers"),
        ([[1j], [2]], [0, 1], "real numbers"),
        ([[0], [np.nan]], [0, 1], "Row 1 of x holds NaN"),
        (np.float32([[1e30], [0]]), [0, 1], "too large to square in float32"),
        (BITS, [0, 1], r"shape \(4,\), got \(2,\)"),
        (BITS, [[0], [0], [0], [1]], "ravel"),
        (BITS, [0, 0, 1, np.nan], "y holds NaN"),
        (BITS, ["a", None, "b", "b"], "missing values"),
        (BITS, [0.1, 0.2, 0.3, 0.4], "continuous"),
    ],
)
def test_bad_data_is_refused_and_the_last_fit_survives(x, y, message):
    model = Perceptron().fit(BITS, AND)
    with pytest.raises(ValueError, match=message):
        model.fit(x, y)
    assert model.predict(BITS).tolist() == AND


@pytest.mark.parametrize(
    ("rule", "name", "value"),
    [
        (Perceptron, "max_epochs", 0),
        (Pocket, "max_epochs", 1.5),
        (Perceptron, "max_history", 1),
        (Adaline, "mode", "sgd"),
        (Adaline, "lr", -1),
        (Adaline, "tol", np.nan),
        (Kozinec, "epsilon", 0),
        (Madaline, "hidden", 0),
        (Madaline, "rule", 3),
        (Madaline, "vote", "xor"),
        (Madaline, "restarts", -1),
    ],
)
def test_bad_settings_are_named(rule, name, value):
    with pytest.raises(ValueError, match=f"{name} must be"):
        rule(**{name: value}).fit(BITS, AND)


@every_rule
def test_misuse_after_fitting(rule):
    with pytest.raises(ValueError, match="not fitted"):
        rule().predict(BITS)
    model = rule().fit(BITS, AND)
    with pytest.raises(ValueError, match="must have 2 features"):
        model.predict([[1, 2, 3]])
    with pytest.raises(ValueError, match=r"label -1, but the rule was fitted on \[0, 1\]"):
        model.score(BITS, [-1, -1, -1, 1])
    with pytest.raises(ValueError, match="no example of 1"):
        model.history_.errors(BITS, list("aaab"))


def test_repr_shows_what_was_changed():
    assert repr(Madaline(5, vote="or")) == "Madaline(hidden=5, vote='or')"


def test_the_rules_import_nothing_of_the_engine():
    reaching_out = set()
    for path in Path(nn.perceptron.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            if isinstance(node, ast.ImportFrom) and node.level != 1:
                module = node.module or node.names[0].name
                is_plumbing = module in ("checks", "migration", "seeds")
                names = [] if is_plumbing else ["nn" if node.level else module]
            if {name.split(".")[0] for name in names} & {"nn", "autograd_core"}:
                reaching_out.add(path.name)
    assert reaching_out == {"animation.py", "networks.py"}  # to draw, and to soften
