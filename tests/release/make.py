"""Stores objects with a release, for test_release.py to open with today's code.

Copy this folder's Python files into a checkout of the release, run
`python -m tests.release.make FOLDER` there, and add FOLDER to data/ under the release's name.
Each object is stored with what the release did next, so the tests need no copy of the old code.
"""

import pickle
import re
import sys
import warnings
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

import autograd_core as ag
import nn
from tests.release import own

X = np.sin(np.arange(80.0) ** 2).reshape(20, 4)
Y = X[:, :3].argmax(1)
DOUBLE = {"dtype": "float64"}
NAMESPACES = (
    *("autograd_core", "autograd_core.linalg", "autograd_core.random", "autograd_core.extend"),
    *("autograd_core.scipy.special", "autograd_core.scipy.linalg"),
    *("nn", "nn.datasets", "nn.plots", "nn.perceptron", "nn.sklearn", "nn.distributed"),
)
FIRST_RELEASE = not hasattr(nn, "Buffer")


def trainer(kind="Adam", seed=0):
    model = nn.Sequential(
        nn.MLP([4, 5, 3], "gelu", seed, "float64", dropout=0.2), nn.LayerNorm(3, **DOUBLE)
    )
    return model, getattr(nn, kind)(model.parameters(), 0.01, schedule=nn.CosineSchedule(20))


def fit(model, optimizer, compile=False, **options):
    options |= {"seed": 1, "progress": False, "validation": 0.2, "metrics": [nn.accuracy]}
    return nn.fit(model, nn.cross_entropy, optimizer, X, Y, 2, 8, compile=compile, **options)


def train(model, optimizer):
    """The predictions before and after two steps by hand."""

    def closure():
        optimizer.zero_grad()
        loss = nn.cross_entropy(model(X), Y)
        loss.backward()
        return loss

    before = nn.predict(model, X[:2])
    for _ in range(2):
        if getattr(optimizer, "needs_closure", False):
            optimizer.step(closure)
        else:
            closure()
            optimizer.step()
    return before, nn.predict(model, X[:2])


def backward(leaf, result):
    stored = [leaf.numpy(), result.numpy(), 0 if leaf.grad is None else np.copy(leaf.grad)]
    result.backward()
    return *stored, leaf.grad, result.grad


def describe(x):
    return repr(x), str(x.dtype), x.requires_grad, x.name, x.grad, getattr(x, "label", None)


def rule_onwards(rule):
    history = rule.history_
    stored = history.weights, history.updates, history.errors(X, Y > 0), rule.decision_function(X)
    return *stored, rule.fit(X, Y > 0).decision_function(X)


# What to do with each kind of object. The results are text and numbers, in nested sequences.
ONWARDS = {
    "trainer": lambda pair: fit(*pair).loss,
    "compiled": lambda pair: fit(*pair, compile=True).loss,
    "model": lambda pair: (list(pair[0].state_dict()), train(*pair)),
    "step": lambda step: [step(X, Y) for _ in range(2)],
    "history": lambda history: [history.loss, history.metrics["val_accuracy"], history.best_epoch],
    "tensors": lambda tensors: [describe(x) for x in tensors],
    "graph": lambda pair: backward(*pair),
    "function": lambda f: f(X[:2]),
    "static": lambda f: f(X[:2], 3),
    "loss": lambda loss: loss(X[:, :3], Y[:, None] + 0 * X[:, :3]),
    "distribution": lambda p: p.log_prob(np.array([1, 0])),
    "frozen": lambda p: p.logpdf(np.array([0.25, 0.75])),
    "estimate": lambda e: (e.params["mean"], e.stderr["log_std"], e.log_likelihood, bool(str(e))),
    "estimator": lambda model: (model.predict(X), model.partial_fit(X, Y).loss_curve_),
    "predictor": lambda model: (model.predict(X), model.score(X, Y)),
    "probabilities": lambda model: (model.predict_proba(X[:4]), model.predict(X)),
    "unfitted": lambda model: model.fit(X, Y).predict(X),
    "classifier": lambda model: (model.decision_function(X), model.predict(X)),
    "rule": rule_onwards,
    "network": lambda network: network.predict(X[:, :2] > 0),
    "search": lambda search: (search.tried, search.network.predict(X[:, :2] > 0)),
    "record": lambda record: [getattr(record[0], field) for field in record[1:]],
    "report": lambda report: [(*found, found.kind in repr(report)) for found in report.findings],
    "text": str,
    "picture": lambda picture: picture.source,
    "animation": len,
    "replay": lambda replay: (replay.record(0.25), "0.25" in replay.player())[1],
}


def onwards(name, thing):
    return plain(ONWARDS[name.split()[0]](thing))


def plain(x):
    """x as nested lists of Python's own numbers and strings."""
    if isinstance(x, list | tuple):
        return [plain(part) for part in x]
    return x.tolist() if hasattr(x, "tolist") else x


def models():
    for kind in ("SGD", "RMSprop", "Adam", "AdamW"):
        history = fit(*(pair := trainer(kind)))
        yield f"trainer {kind}", pair
    yield "compiled AdamW", pair
    yield "history", history
    history = fit(*(pair := trainer()), patience=1)
    yield "trainer with patience", pair
    yield "history with patience", history
    model, optimizer = trainer()
    yield "step", nn.train_step(model, nn.cross_entropy, optimizer)
    yield "model before any step", trainer()

    def linear(inputs):
        return nn.Linear(inputs, 3, seed=0, **DOUBLE)

    activations = "Identity Sigmoid Tanh ReLU LeakyReLU GELU Softplus ClippedLinear Softmax"
    layers = {
        "activations": [linear(4), *(getattr(nn, name)() for name in activations.split())],
        "with a threshold": [nn.Threshold(), nn.Linear(4, 3, False, seed=0, **DOUBLE), ag.tanh],
        "with a frozen layer": [linear(4).freeze(), nn.Dropout(0.3, seed=0), linear(3)],
        "with a shared layer": [linear(4), shared := linear(3), ag.relu, shared],
        "of the user": [own.Residual(4), linear(4)],
    }
    optimizers = {
        "Nesterov": lambda p: nn.SGD(p, 0.1, 0.9, True, weight_decay=0.1, clip_norm=0.5),
        "StepSchedule": lambda p: nn.Adam(p, 0.1, schedule=nn.StepSchedule(3, 0.5)),
    }
    if not FIRST_RELEASE:
        conv = {"seed": 0, **DOUBLE}
        images = own.Images(1, 4, 4), nn.Conv2d(1, 2, 3, padding=1, **conv)
        pools = nn.BatchNorm(2, **DOUBLE), nn.MaxPool2d(2, 1), nn.AvgPool2d(2), nn.Flatten()
        signal = own.Images(2, 8), nn.Conv1d(2, 1, 2, 2, dilation=2, **conv), nn.Flatten()
        layers["of images"] = [*images, *pools, linear(2)]
        layers["of signals"] = [*signal, linear(3)]
        layers["of words"] = [own.Reader()]
        layers["with a buffer"] = [own.Centre(4), linear(4)]
        optimizers["clip_value"] = lambda p: nn.RMSprop(p, clip_value=0.01)
        optimizers["LBFGS"] = lambda p: nn.LBFGS(p, max_iter=2, weight_decay=0.1)
        optimizers["of the user's optimizer"] = lambda p: own.Lion(p, 0.1)
    pairs = {name: (m := nn.Sequential(*x), nn.Adam(m.parameters())) for name, x in layers.items()}
    pairs |= {name: (m := linear(4), make(m.parameters())) for name, make in optimizers.items()}
    for name, pair in pairs.items():
        train(*pair)
        yield f"model {name}", pair


def graphs():
    labelled = own.Labelled([1.0, 2.0], True)
    labelled.label = "mine"
    leaves = [ag.Value(2.0, name="v"), ag.Tensor([1, 2]), ag.Tensor(True), ag.Tensor(X[0], True)]
    leaves += [ag.Tensor([0.5], name="t", dtype="float32"), nn.Parameter([1.0]), labelled]
    yield "tensors", leaves + ([] if FIRST_RELEASE else [nn.Buffer([1, 2])])

    a, w = ag.Value(1.5, name="a"), ag.Tensor(X[:3, :3], requires_grad=True)
    z = ag.where(w > 0, ag.sqrt(abs(w)), w @ w.T)[[0, 0, 2]]
    z = ag.concatenate([z.cumsum(0), ag.softmax(z)]).std() + ag.linalg.norm(w) + w.max()
    model = trainer()[0]
    cube = ag.primitive("cube", own.cube, own.cube_rule)
    pairs = {
        "of Values": (a, ag.tanh(a * a - 1 / a) + ag.maximum(a, 2) * (a > 1)),
        "of Tensors": (w, z),
        "of views": (w, (w.T[1:, ::2].reshape(-1) * w[0, 1] * a).sum() + w.ravel()[None].prod()),
        "of an update": (w, (ag.at(w)[0].set(a) * ag.at(w)[[1, 1]].add(w[:2])).sum()),
        "of matrices": (w, ag.linalg.solve(w, ag.sort(w)).sum() + ag.linalg.slogdet(w)[1]),
        "of a loss": (model[0][0].weight, nn.cross_entropy(model(X), Y)),
        "of the user's op": (w, cube(w).sum()),
    }
    if not FIRST_RELEASE:
        windows = ag.sliding_window_view(w, 2, 0).sum() + ag.linalg.eigh(w @ w.T)[0][0]
        pairs["of later ops"] = w, windows + ag.linalg.svd(w)[1][0] + np.median(w)
        pairs["of a scan"] = w, ag.scan(own.recur, w[0], w)[1].sum()
        pairs["of a cond"] = w, ag.cond(w.sum() > 0, ag.sin, ag.cos, w).sum()
        pairs["of vmap"] = w, ag.vmap(ag.dot)(w, w).sum()
    yield from ((f"graph {name}", pair) for name, pair in pairs.items())
    for name in ("of Values", "of Tensors"):
        pairs[name][1].backward()
        yield f"graph {name}, after backward", pairs[name]
    w.data *= 2
    yield "graph whose leaf was edited", (w, z)
    inner = ag.sin(w).named("inner")
    before = (inner * inner).sum()
    inner.data += 1
    yield "graph whose inner result was edited", (inner, before + (inner * inner).sum())
    yield "graph from below an edited result", (w, before + (inner * inner).sum())


def functions():
    yield "function jitted", ag.jit(ag.softplus)
    yield "function of a model", ag.jit(trainer()[0].eval())
    yield "static", ag.jit(own.scaled, 1)
    yield "loss", nn.nll(nn.Poisson)
    yield "loss with settings", nn.nll(nn.Gaussian, std=2.0)
    p = np.array([0.25, 0.5])
    found = [nn.Gaussian(p, 2), nn.Laplace(p), nn.Bernoulli(probs=p), nn.Poisson(rate=p)]
    if not FIRST_RELEASE:
        from autograd_core.scipy import stats

        mixture = nn.Mixture(nn.Categorical(probs=[0.25, 0.75]), found[0])
        found += [nn.StudentT(3, p), nn.NegativeBinomial(p, 2), mixture]
        yield "frozen normal", stats.multivariate_normal(p, np.eye(2))
        yield "frozen Dirichlet", stats.dirichlet([1.0, 2.0])
    yield from ((f"distribution {type(x).__name__}", x) for x in found)
    yield "record Categorical", (nn.Categorical(logits=X[:2]), "probs", "logits")
    yield "estimate", nn.maximum_likelihood(own.log_likelihood, {"mean": 0.0, "log_std": 0.0})


def estimators():
    from nn import sklearn

    options = {"max_iter": 2, "random_state": 0, "batch_size": 10, "precision": "float64"}
    yield "estimator adam", sklearn.MLPClassifier(3, **options).fit(X, Y)
    yield "estimator sgd", sklearn.MLPRegressor(3, solver="sgd", **options).fit(X, Y)
    yield "predictor lbfgs", sklearn.MLPRegressor(3, solver="lbfgs", **options).fit(X, Y)
    stopping = sklearn.MLPClassifier(3, early_stopping=True, validation_fraction=0.3, **options)
    yield "predictor that stops early", stopping.fit(X, Y)
    yield "predictor of counts", sklearn.MLPRegressor(3, loss="poisson", **options).fit(X, Y)
    stream = sklearn.MLPRegressor(3, **options).partial_fit(X, Y)
    yield "estimator of a stream", stream.partial_fit(X, Y, sample_weight=Y + 1)
    robust = sklearn.MLPRegressor(3, likelihood=nn.Laplace, **options)
    yield "estimator with a likelihood", robust.fit(X, Y)
    balanced = sklearn.MLPClassifier(3, class_weight="balanced", **options)
    yield "probabilities of two classes", balanced.fit(X, Y > 0)
    yield "probabilities of several labels", sklearn.MLPClassifier(3, **options).fit(X, X > 0)
    yield "unfitted", sklearn.MLPRegressor(3, **options)
    for name in ("Perceptron", "Pocket", "Adaline", "Madaline"):
        options = {"max_epochs": 2, "max_history": 5}
        classifier = getattr(sklearn, name)(random_state=0, **options)
        yield f"classifier {name}", classifier.fit(X, Y > 0 if name == "Madaline" else Y)
        yield f"rule {name}", getattr(nn.perceptron, name)(seed=0, **options).fit(X, Y > 0)
    yield "classifier Kozinec", sklearn.Kozinec(max_updates=5).fit(X, Y > 0)
    yield "rule Kozinec", nn.perceptron.Kozinec(max_updates=5).fit(X, Y > 0)


def results():
    perceptron, x = nn.perceptron, np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    run = perceptron.Perceptron().fit(x, [0, 0, 0, 1])
    yield "network", perceptron.ThresholdNetwork([([[1, 1]], [2])])
    yield "search", perceptron.search_hidden_labels(x, [0, 1, 1, 0])
    yield "record of a bound", (perceptron.mistake_bound(x, [0, 0, 0, 1]), "bound", "separator")
    yield "record of a potential", (perceptron.classic_potential(run, x, [0, 0, 0, 1]), "drops")
    yield "animation", perceptron.animate(run, x, [0, 0, 0, 1], max_frames=3)
    yield "record of slogdet", (ag.linalg.slogdet(X[:4]), "sign", "logabsdet")
    yield "record of a point", (ag.critical_point(own.cube, 0.0), "kind", "eigenvalues")
    yield "text of an error", ag.LostGradientError("lost")
    a = ag.Value(1.5, name="a")
    yield "text of a formula", ag.formula(ag.tanh(a * a), a)
    yield "picture", ag.draw(a * a)
    if not FIRST_RELEASE:
        yield "record of eigh", (ag.linalg.eigh(X.T @ X), "eigenvalues")
        yield "record of svd", (ag.linalg.svd(X), "S")
        yield "record of qr", (ag.linalg.qr(X), "R")
        yield "text of a program", ag.make_program(own.cube)(X)
        yield "report", nn.diagnose(trainer()[0], nn.cross_entropy, 1000 * X, Y)
        replay = nn.plots.Replay(nn.Linear(2, 2, seed=0), x, [0, 0, 0, 1])
        replay.record(0.5)
        yield "replay", replay
        yield "text of a player", ag.extend.Player([("one", ["<svg/>"])], title="t", fps=1)


def later_objects():
    """What has been added since e3e7dab."""
    w, t = ag.Tensor(X[:3, :3], requires_grad=True), ag.zeros((3, 3))
    t[0] = w[1]
    t.T[1:] *= w[:2]
    yield "graph of edits", (w, t.sum())
    model = trainer()[0]
    first, *rest = model.parameters()
    groups = [{"params": [first], "lr": 0.1}, {"params": rest}]
    train(model, optimizer := nn.AdamW(groups, schedule=nn.CosineSchedule(9, warmup=3)))
    yield "model with groups", (model, optimizer)


def objects():
    """Each object with its name, whose first word is a key of ONWARDS."""
    for make in (models, graphs, functions, estimators, results):
        yield from make()
    if hasattr(ag, "zeros"):
        yield from later_objects()


def graph_of_each_op():
    """For each op with a derivative, its inputs and its result, from the release's own tests."""
    from tests.autograd_core.ops.cases import CASES

    for name, case in CASES.items():
        if case.differentiable:
            inputs = [ag.Tensor(x, requires_grad=True) for x in case.args]
            yield name, (inputs, case.call(*inputs))


def gradients(inputs, result):
    result.backward(np.cos(np.arange(result.size)).reshape(result.shape))
    return plain([x.grad for x in inputs])


def public_objects():
    """Every public class and function, under a name such as "nn:Linear"."""
    for path in NAMESPACES:
        if FIRST_RELEASE and ("scipy" in path or find_spec(path) is None):
            continue
        module = import_module(path)
        for name in getattr(module, "__all__", ()) if "." in path else dir(module):
            thing = getattr(module, name)
            if callable(thing) and thing is not Any and not name.startswith("_"):
                yield f"{path}:{name}", thing


def main(folder):
    warnings.simplefilter("ignore")
    stored, names = {}, {}
    for name, thing in objects():
        pickled = pickle.dumps(thing)
        stored[name] = pickled, onwards(name, pickle.loads(pickled))
    for name, thing in public_objects():
        names[name] = pickle.dumps(thing, protocol=2)  # a protocol that names the file
    registry = (ag.op if FIRST_RELEASE else ag.extend).REGISTRY
    names |= {f"op:{name}": pickle.dumps(op) for name, op in registry.items()}
    ops = {name: (pickle.dumps(pair), gradients(*pair)) for name, pair in graph_of_each_op()}
    folder.mkdir(exist_ok=True)
    (folder / "ops.pickle").write_bytes(pickle.dumps(ops))
    (folder / "objects.pickle").write_bytes(pickle.dumps(stored))
    (folder / "names.pickle").write_bytes(pickle.dumps(names))
    fit(*(pair := trainer()))
    nn.save(folder / "adam.safetensors", *pair)
    pages = ["training", "checkpoints", "jit"] + ([] if FIRST_RELEASE else ["extending"])
    text = "".join(Path("docs", f"{name}.md").read_text("utf-8") for name in pages)
    blocks = re.findall(r"^```python\n(.*?)^```", text, re.S | re.M)
    (folder / "examples.txt").write_text("\n".join(blocks), "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
