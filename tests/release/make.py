"""Writes data/ with an earlier release: `PYTHONPATH=its/checkout python tests/release/make.py`.

The files were made with commit d07ac39. Each stored object comes with what that release did next,
so the tests need no second copy of the code.
"""

import ast
import json
import pickle
import re
import warnings
from pathlib import Path

import numpy as np

import autograd_core as ag
import nn

DATA = Path(__file__).with_name("data")
X = np.sin(np.arange(80.0) ** 2).reshape(20, 4)
Y = X[:, :3].argmax(1)


def trainer(kind="Adam", seed=0):
    model = nn.Sequential(
        nn.MLP([4, 5, 3], "gelu", seed, "float64", dropout=0.2), nn.LayerNorm(3, dtype="float64")
    )
    return model, getattr(nn, kind)(model.parameters(), 0.01, schedule=nn.CosineSchedule(20))


def fit(model, optimizer):
    options = {"seed": 1, "progress": False, "validation": 0.2, "metrics": [nn.accuracy]}
    return nn.fit(model, nn.cross_entropy, optimizer, X, Y, 2, 8, **options)


def graph_onwards(pair):
    leaf, result = pair
    result.backward()
    return leaf.grad


# What to do with each kind of object, as a function to some numbers.
ONWARDS = {
    "trainer": lambda pair: fit(*pair).loss,
    "step": lambda step: [step(X, Y) for _ in range(2)],
    "history": lambda history: [*history.loss, *history.metrics["val_accuracy"]],
    "graph": graph_onwards,
    "function": lambda f: f(X),
    "loss": lambda loss: loss(X[:, :3], Y[:, None] + 0 * X[:, :3]),
    "estimator": lambda model: model.partial_fit(X, Y).loss_curve_,
    "classifier": lambda model: model.decision_function(X),
    "rule": lambda rule: [*rule.history_.weights.flat, *rule.fit(X, Y > 0).decision_function(X)],
}


def objects():
    from nn import sklearn

    for kind in ("SGD", "RMSprop", "Adam", "AdamW"):
        history = fit(*(pair := trainer(kind)))
        yield f"trainer {kind}", pair
    yield "history", history
    model, optimizer = trainer()
    yield "step", nn.train_step(model, nn.cross_entropy, optimizer)
    a, w = ag.Value(1.5, name="a"), ag.Tensor(X[:3, :3], requires_grad=True)
    yield "graph of Values", (a, ag.tanh(a * a - 1 / a) + ag.maximum(a, 2))
    z = ag.where(w > 0, ag.sqrt(abs(w)), w @ w.T)[[0, 0, 2]]
    z = ag.concatenate([z.cumsum(0), ag.softmax(z)]).std() + ag.linalg.norm(w) + w.max()
    yield "graph of Tensors", (w, z)
    model = trainer()[0]
    yield "graph of a loss", (model[0][0].weight, nn.cross_entropy(model(X), Y))
    yield "function", ag.jit(ag.softplus)
    yield "function of a model", ag.jit(trainer()[0].eval())
    yield "loss", nn.nll(nn.Poisson)
    options = {"max_iter": 2, "random_state": 0, "batch_size": 10}
    yield "estimator adam", sklearn.MLPClassifier(3, precision="float64", **options).fit(X, Y)
    regressor = sklearn.MLPRegressor(3, solver="sgd", precision="float64", **options)
    yield "estimator sgd", regressor.fit(X, Y)
    yield "classifier", sklearn.Pocket(max_epochs=2, random_state=0).fit(X, Y)
    for name in ("Perceptron", "Pocket", "Adaline", "Madaline"):
        rule = getattr(nn.perceptron, name)(max_epochs=2, max_history=5, seed=0)
        yield f"rule {name}", rule.fit(X, Y > 0)
    yield "rule Kozinec", nn.perceptron.Kozinec(max_updates=5).fit(X, Y > 0)


def public_names(root):
    """For each module, what it defines without an underscore, and what it exports."""
    from importlib import import_module

    found = {}
    for path in sorted([*root.glob("autograd_core/**/*.py"), *root.glob("nn/**/*.py")]):
        name = ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
        names = set()
        for line in ast.parse(path.read_text("utf-8")).body:
            if isinstance(line, ast.FunctionDef | ast.ClassDef):
                names.add(line.name)
        if path.name == "__init__.py":
            names.update(getattr(import_module(name), "__all__", ()))
        found[name] = " ".join(sorted(x for x in names if not x.startswith("_")))
    return found


def main():
    warnings.simplefilter("ignore")
    root, stored = Path(nn.__file__).parents[1], {}
    for name, thing in objects():
        pickled = pickle.dumps(thing)
        stored[name] = pickled, np.asarray(ONWARDS[name.split()[0]](pickle.loads(pickled))).tolist()
    (DATA / "objects.pickle").write_bytes(pickle.dumps(stored))
    fit(*(pair := trainer()))
    nn.save(DATA / "adam.safetensors", *pair)
    (DATA / "names.json").write_text(json.dumps(public_names(root), indent=0) + "\n", "utf-8")
    pages = (root / "docs" / f"{name}.md" for name in ("training", "checkpoints", "jit"))
    text = "".join(page.read_text("utf-8") for page in pages)
    blocks = re.findall(r"^```python\n(.*?)^```", text, re.S | re.M)
    (DATA / "examples.txt").write_text("\n".join(blocks), "utf-8")


if __name__ == "__main__":
    main()
