"""With torch's weights, the layers give the outputs and gradients in torch_reference.npz."""

from functools import partial

import numpy as np
import pytest

import autograd_core as ag
import nn
from tests.nn.modules.torch_reference import FILE, MASK, PADDING, TOKENS

DOUBLE = {"dtype": "float64"}
assert_close = partial(np.testing.assert_allclose, rtol=1e-11, atol=1e-12, equal_nan=False)


def stored(case, part):
    prefix = f"{case}/{part}/"
    with np.load(FILE) as file:
        return {key.removeprefix(prefix): file[key] for key in file if key.startswith(prefix)}


def self_attention(layer, x):
    options = {"mask": PADDING[:, None], "causal": True}
    return layer(x, **options), layer.attention_weights(x, **options)


def lstm(layer, x, h, c):
    outputs, (h, c) = layer(x, (h, c))
    return outputs, h, c


heads = partial(nn.MultiheadAttention, 4, 2, **DOUBLE)
block = partial(nn.TransformerBlock, 4, 2, **DOUBLE)
CASES = {
    "attention": (nn.Identity, lambda _, *x: [nn.attention(*x)]),
    "causal": (nn.Identity, lambda _, *x: [nn.attention(*x, causal=True)]),
    "masked": (nn.Identity, lambda _, *x: [nn.attention(*x, MASK)]),
    "masked and causal": (nn.Identity, lambda _, *x: [nn.attention(*x, MASK, True)]),
    "self-attention": (heads, self_attention),
    "cross-attention": (heads, lambda f, *x: [f(*x, MASK)]),
    "block": (block, lambda f, x: [f(x, causal=True)]),
    "relu block": (partial(block, 5, activation="relu"), lambda f, x: [f(x, PADDING[:, None])]),
    "lstm": (partial(nn.LSTM, 2, 3, **DOUBLE), lstm),
    "transposed": (partial(nn.ConvTranspose2d, 2, 3, 2, **DOUBLE), lambda f, x: [f(x)]),
    "strided transposed": (
        partial(nn.ConvTranspose2d, 2, 1, (3, 2), (2, 3), (1, 2), (1, 2), **DOUBLE),
        lambda f, x: [f(x)],
    ),
}


def loaded(case):
    layer = CASES[case][0]()
    layer.load_state_dict(stored(case, "weights"))
    return layer, partial(CASES[case][1], layer)


@pytest.mark.parametrize("case", CASES)
def test_outputs_and_gradients(case):
    layer, call = loaded(case)
    assert list(layer.state_dict()) == list(stored(case, "weights"))
    inputs = {key: ag.Tensor(x, requires_grad=True) for key, x in stored(case, "inputs").items()}
    outputs = call(*inputs.values())
    sum(y.sin().sum() for y in outputs).backward()
    for ours, theirs in zip(outputs, stored(case, "outputs").values(), strict=True):
        assert_close(ours.numpy(), theirs, strict=True)
    leaves = inputs | dict(layer.named_parameters())
    for key, theirs in stored(case, "gradients").items():
        assert_close(leaves[key].grad, theirs, err_msg=key)


@pytest.mark.parametrize("case", ["masked and causal", "lstm", "strided transposed"])
def test_compiled_gradients(case):
    _, call = loaded(case)
    gradient = ag.jit(ag.grad(lambda inputs: sum(ag.sin(y).sum() for y in call(*inputs))))
    inputs, theirs = list(stored(case, "inputs").values()), stored(case, "gradients")
    gradient(inputs)  # this call is recorded, and the next one is compiled
    for i, ours in enumerate(gradient(inputs)):
        assert_close(ours, theirs[str(i)])


@pytest.mark.parametrize("compile", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_ten_steps_of_adamw_with_groups_warm_up_and_clipping_and_a_checkpoint(compile, tmp_path):
    def start():
        model = nn.Sequential(nn.Embedding(5, 4, **DOUBLE), block(6), nn.Linear(4, 5, **DOUBLE))
        groups = [
            {"params": [p for p in model.parameters() if p.ndim > 1], "weight_decay": 0.1},
            {"params": [p for p in model.parameters() if p.ndim == 1], "lr": 0.003},
        ]
        schedule = nn.CosineSchedule(10, warmup=3)
        return model, nn.AdamW(groups, lr=0.02, clip_norm=0.25, schedule=schedule)

    def train(model, optimizer, steps):
        loss = partial(nn.cross_entropy, reduction="mean_per_target", label_smoothing=0.1)
        x, y = TOKENS[:, :-1], TOKENS[:, 1:]
        return nn.fit(model, loss, optimizer, x, y, steps, progress=False, compile=compile).loss

    model, optimizer = start()
    model.load_state_dict(stored("training", "weights"))
    losses = train(model, optimizer, 2)
    nn.save(tmp_path / "run.safetensors", model, optimizer)
    model, optimizer = start()
    nn.load(tmp_path / "run.safetensors", model, optimizer)
    losses += train(model, optimizer, 8)
    assert_close(losses, list(stored("training", "losses").values()))
    for key, theirs in stored("training", "trained").items():
        # The keys' bias has the gradient 0, and Adam magnifies its rounding error.
        assert_close(model.state_dict()[key], theirs, atol=1e-9, err_msg=key)
