"""Programs written for the first release run, and what it stored opens and goes on as it did."""

import json
import pickle
from importlib import import_module

import numpy as np
import pytest

import nn
from tests.release.make import DATA, ONWARDS, fit, trainer

STORED = pickle.loads((DATA / "objects.pickle").read_bytes())
NAMES = json.loads((DATA / "names.json").read_text("utf-8"))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.filterwarnings("ignore::nn.perceptron.ConvergenceWarning")
@pytest.mark.parametrize("name", STORED)
def test_a_pickle_goes_on_as_it_would_have(name):
    pickled, expected = STORED[name]
    np.testing.assert_allclose(ONWARDS[name.split()[0]](pickle.loads(pickled)), expected, 1e-8)


def test_a_checkpoint_resumes():
    model, optimizer = trainer(seed=5)
    nn.load(DATA / "adam.safetensors", model, optimizer)
    np.testing.assert_allclose(fit(model, optimizer).loss, STORED["trainer Adam"][1], 1e-8)


def test_every_module_has_its_names():
    missing = [
        f"{path}.{name}"
        for path, names in NAMES.items()
        for module in [import_module(path)]
        for name in names.split()
        if not hasattr(module, name)
    ]
    assert missing == [
        "autograd_core.compiler.unrolled.Line"
    ]  # it wrote a check that is native now


def test_examples_of_its_docs_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec((DATA / "examples.txt").read_text("utf-8"), {"__name__": "__main__"})
    assert (tmp_path / "iris.safetensors").exists()
