"""scikit-learn's own checks, the perceptron estimators, and the missing extras."""

import ast
import inspect
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn import neural_network
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

import nn
import nn.sklearn as ours

ESTIMATORS = [
    ours.MLPClassifier(),
    ours.MLPRegressor(),
    ours.Perceptron(max_epochs=10),
    ours.Pocket(max_epochs=10),
    ours.Adaline(max_epochs=10),
    ours.Madaline(max_epochs=5, restarts=1),
    ours.Kozinec(max_updates=200),
]
RULES = ["Perceptron", "Pocket", "Adaline", "Madaline", "Kozinec"]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda e: type(e).__name__)
def test_check_estimator(estimator):
    results = check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 45
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize("name", ["MLPClassifier", "MLPRegressor"])
def test_every_parameter_and_default_is_scikit_learns(name):
    theirs = getattr(neural_network, name)().get_params()
    assert theirs.items() <= getattr(ours, name)().get_params().items()


@pytest.mark.filterwarnings("ignore:Adaline did not converge")
@pytest.mark.parametrize("name", RULES)
def test_a_rule_estimator_is_its_rule(name):
    rule, estimator = getattr(nn.perceptron, name), getattr(ours, name)
    defaults = {
        key.replace("seed", "random_state"): parameter.default
        for key, parameter in inspect.signature(rule).parameters.items()
    }
    assert estimator().get_params() == defaults

    x, y = nn.datasets.iris()
    x, y = x - x.mean(0), np.where(y == 0, "setosa", "other")
    rule = (rule(seed=3) if "random_state" in defaults else rule()).fit(x, y)
    estimator = (estimator(random_state=3) if "random_state" in defaults else estimator()).fit(x, y)
    planes = 3 if name == "Madaline" else 1
    np.testing.assert_array_equal(estimator.coef_, rule.coef_.reshape(planes, 4))
    assert estimator.intercept_.shape == (planes,)
    assert (estimator.converged_, estimator.updates_) == (rule.converged_, rule.updates_)
    assert estimator.predict(x).tolist() == y.tolist()


def test_only_public_names_of_scikit_learn_are_used():
    hooks = {"_validate_params", "_parameter_constraints"}
    for path in Path(ours.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            assert not {getattr(node, "attr", None), getattr(node, "id", None)} & hooks, path
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("sklearn"):
                assert not any("._" in f"{node.module}.{x.name}" for x in node.names), path


def test_a_rule_warns_with_scikit_learns_class():
    perceptron = ours.Perceptron(max_epochs=5, random_state=np.random.RandomState(0))
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        perceptron.fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
    assert not perceptron.converged_


@pytest.mark.parametrize(("module", "extra"), [("sklearn", "sklearn"), ("distributed", "dask")])
def test_a_missing_extra_is_named(module, extra):
    script = (
        f"import sys; sys.modules[{extra!r}] = None; from nn import *; import nn; "
        f"print('imported'); nn.{module}"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.stdout == "imported\n"
    assert f'pip install ".[{extra}]"' in run.stderr.splitlines()[-1]
