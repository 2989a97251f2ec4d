"""Each layer and optimizer beside torch's, in float64, and weights to and from torch.

    python -m benchmarks.torch_parity

Prints the largest difference of each check, and fails if any is over 1e-9. It times nothing.
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch.optim import lr_scheduler

import autograd_core as ag
import nn

STEPS, LIMIT = 100, 1e-9
DIGITS, LABELS = nn.datasets.digits()
X, Y = DIGITS[:1600].astype(float).reshape(50, 32, 64), LABELS[:1600].reshape(50, 32)

# An optimizer, settings that both libraries spell alike, and ours that torch applies by hand.
CASES: list[tuple[str, dict[str, Any], dict[str, Any]]] = [
    ("SGD", {"lr": 0.1}, {}),
    ("SGD", {"lr": 0.05, "momentum": 0.9, "weight_decay": 0.01}, {}),
    ("SGD", {"lr": 0.05, "momentum": 0.9, "nesterov": True}, {}),
    ("SGD", {"lr": 0.1}, {"clip_norm": 0.5}),
    ("SGD", {"lr": 0.1}, {"clip_value": 0.01}),
    ("SGD", {"lr": 0.1}, {"schedule": nn.StepSchedule(30, 0.5)}),
    ("RMSprop", {}, {}),
    ("RMSprop", {"lr": 0.001, "alpha": 0.9, "weight_decay": 0.01}, {}),
    ("Adam", {}, {}),
    ("Adam", {"lr": 0.01, "betas": (0.8, 0.99), "weight_decay": 0.01}, {}),
    ("AdamW", {}, {}),
    ("AdamW", {"lr": 0.01, "weight_decay": 0.1}, {"schedule": nn.CosineSchedule(STEPS, 0.1)}),
]


def twins() -> tuple[nn.Sequential, torch.nn.Sequential]:
    """The same network in both libraries, each with its own random weights."""
    ours = nn.Sequential(
        nn.Linear(64, 32, seed=0, dtype="float64"),
        nn.LayerNorm(32, dtype="float64"),
        nn.GELU(),
        nn.Dropout(0.5),
        nn.Linear(32, 10, seed=1, dtype="float64"),
    )
    t = torch.nn
    theirs = t.Sequential(
        t.Linear(64, 32), t.LayerNorm(32), t.GELU(), t.Dropout(), t.Linear(32, 10)
    )
    return ours.eval(), theirs.double().eval()  # the two draw different dropout masks


def torch_steps(model: Any, name: str, shared: dict[str, Any], extra: dict[str, Any]) -> None:
    optimizer = getattr(torch.optim, name)(model.parameters(), **shared)
    schedule, scheduler = extra.get("schedule"), None
    if isinstance(schedule, nn.StepSchedule):
        scheduler = lr_scheduler.StepLR(optimizer, schedule.every, schedule.factor)
    elif isinstance(schedule, nn.CosineSchedule):
        lowest = schedule.floor * shared["lr"]
        scheduler = lr_scheduler.CosineAnnealingLR(optimizer, schedule.steps, lowest)
    for step in range(STEPS):
        x, y = torch.from_numpy(X[step % len(X)]), torch.from_numpy(Y[step % len(X)])
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(x), y).backward()
        if "clip_value" in extra:
            torch.nn.utils.clip_grad_value_(model.parameters(), extra["clip_value"])
        if "clip_norm" in extra:
            torch.nn.utils.clip_grad_norm_(model.parameters(), extra["clip_norm"])
        optimizer.step()
        if scheduler is not None:
            scheduler.step()


def optimizer_gap(name: str, shared: dict[str, Any], extra: dict[str, Any], compile: bool) -> float:
    ours, theirs = twins()
    theirs.load_state_dict({key: torch.from_numpy(x) for key, x in ours.state_dict().items()})
    torch_steps(theirs, name, shared, extra)
    optimizer = getattr(nn, name)(ours.parameters(), **shared, **extra)
    train = nn.train_step(ours, nn.cross_entropy, optimizer, compile=compile)
    for step in range(STEPS):
        train(X[step % len(X)], Y[step % len(X)])
    weights = ours.state_dict()
    return np.max([np.abs(weights[k] - x.numpy()).max() for k, x in theirs.state_dict().items()])


def file_gaps(path: Path) -> dict[str, float]:
    def gap(ours: Any, theirs: Any) -> float:
        return np.abs(
            nn.predict(ours, X[0]) - theirs(torch.from_numpy(X[0])).detach().numpy()
        ).max()

    gaps = {}
    ours, theirs = twins()
    save_file(theirs.state_dict(), path)
    nn.load(path, ours)
    gaps["torch's file in our model"] = gap(ours, theirs)

    ours, theirs = twins()
    nn.save(path, ours)
    theirs.load_state_dict(load_file(path))
    gaps["our file in torch's model"] = gap(ours, theirs)

    ours, theirs = twins()
    nn.save(path, ours, nn.Adam(ours.parameters()))
    theirs.load_state_dict(load_file(path), strict=False)
    gaps["our file with an optimizer in torch's model"] = gap(ours, theirs)
    return gaps


# A layer of ours, torch's, the arguments that both take, and the shape of an input.
IMAGES = (4, 3, 9, 8)
LAYERS: list[tuple[str, str, tuple[Any, ...], tuple[int, ...]]] = [
    ("Embedding", "Embedding", (7, 3), (4, 5)),
    ("LayerNorm", "LayerNorm", (5,), (4, 5)),
    ("BatchNorm", "BatchNorm1d", (5,), (4, 5)),
    ("BatchNorm", "BatchNorm1d", (3, 1e-3, 0.3), (4, 3, 6)),
    ("BatchNorm", "BatchNorm2d", (3,), IMAGES),
    ("Conv1d", "Conv1d", (3, 2, 3), (4, 3, 11)),
    ("Conv1d", "Conv1d", (3, 2, 4, 2, 3, 2), (4, 3, 11)),
    ("Conv2d", "Conv2d", (3, 5, 3), IMAGES),
    ("Conv2d", "Conv2d", (3, 5, (2, 3), (2, 1), (1, 2), (3, 2)), IMAGES),
    ("Conv2d", "Conv2d", (3, 5, (3, 4), 1, "same"), IMAGES),
    ("MaxPool2d", "MaxPool2d", (2,), IMAGES),
    ("MaxPool2d", "MaxPool2d", (3, 2, 1), IMAGES),
    ("AvgPool2d", "AvgPool2d", (2,), IMAGES),
    ("AvgPool2d", "AvgPool2d", ((3, 2), 1, 1), IMAGES),
    ("Flatten", "Flatten", (), IMAGES),
    ("GRU", "GRU", (3, 6), (4, 7, 3)),
]


def layer_gap(
    name: str, torch_name: str, args: tuple[Any, ...], shape: tuple[int, ...], compile: bool
) -> float:
    """Outputs and all gradients over five batches; then the state, and an output in evaluation."""
    theirs = getattr(torch.nn, torch_name)(*args, **{"batch_first": True} if name == "GRU" else {})
    theirs, rng = theirs.double(), np.random.default_rng(0)
    for parameter in theirs.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    ours = getattr(nn, name)(*args, **{"dtype": "float64"} if theirs.state_dict() else {})
    ours.load_state_dict({key: x.numpy() for key, x in theirs.state_dict().items()})

    def output_of(layer: Any, x: Any) -> Any:
        return layer(x)[0] if name == "GRU" else layer(x)

    def passes(x: Any, weights: Any) -> list[Any]:
        x = ag.Tensor(x, requires_grad=name != "Embedding")
        y, tracked = output_of(ours, x), [x] * x.requires_grad + ours.parameters()
        return [ag.extend.read(y), *ag.extend.gradients((y * weights).sum(), tracked)]

    run, pairs = ag.jit(passes) if compile else passes, []
    for batch in range(6):
        ours.train(batch < 5)
        theirs.train(batch < 5)
        x = rng.integers(args[0], size=shape) if name == "Embedding" else rng.normal(1, 2, shape)
        their_x = torch.tensor(x, requires_grad=name != "Embedding")
        y = output_of(theirs, their_x)
        weights = rng.normal(size=y.shape)
        tracked = [their_x] * their_x.requires_grad + list(theirs.parameters())
        expected = [y.detach(), *torch.autograd.grad(y, tracked, torch.from_numpy(weights))]
        pairs += zip(run(x, weights), expected, strict=True)
    pairs += [(x, theirs.state_dict()[key]) for key, x in ours.state_dict().items()]
    assert all(a.shape == b.shape for a, b in pairs)
    return np.max([np.abs(a - b.numpy()).max() for a, b in pairs])


def main() -> int:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    gaps = []
    print(f"largest difference from torch {torch.__version__}\n   eager compiled")
    for layer in LAYERS:
        gaps += [layer_gap(*layer, compile) for compile in (False, True)]
        print(f"{gaps[-2]:8.1e} {gaps[-1]:8.1e}  {layer[0]}{layer[2]} on {layer[3]}")
    for name, shared, extra in CASES:
        gaps += [optimizer_gap(name, shared, extra, compile) for compile in (False, True)]
        print(f"{gaps[-2]:8.1e} {gaps[-1]:8.1e}  {name} {shared | extra or ''}")
    with tempfile.TemporaryDirectory() as folder:
        for name, gap in file_gaps(Path(folder) / "weights.safetensors").items():
            gaps.append(gap)
            print(f"{gap:8.1e} {'':8}  {name}")
    passed = np.max(gaps) <= LIMIT
    print(f"worst {np.max(gaps):.1e}: {'within' if passed else 'OVER'} {LIMIT:g}")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
