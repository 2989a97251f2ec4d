"""Stores what torch computes, so that the tests need no torch.

    python -m tests.nn.modules.torch_reference

The stored file is from torch 2.13. Each case has torch's own starting weights, the inputs, and the
outputs and gradients in float64. The loss is the sum of the sines of all outputs.
"""

from pathlib import Path

import numpy as np

FILE = Path(__file__).with_suffix(".npz")
# For 2 sequences with 3 queries and 4 keys. Query 1 of the first sequence may attend to nothing.
MASK = np.array([[[1, 0, 1, 1], [0, 0, 0, 0], [0, 1, 1, 0]], [[1, 1, 0, 0]] * 3], bool)
PADDING = np.array([[1, 1, 1], [1, 1, 0]], bool)
TOKENS = np.random.default_rng(0).integers(5, size=(3, 5))


def layers(torch):
    """For each case: the layer, the shapes of its inputs, and how to call it."""
    t, attend = torch.nn, torch.nn.functional.scaled_dot_product_attention
    mask, padding = torch.tensor(MASK), torch.tensor(PADDING)
    future = torch.ones(3, 3, dtype=torch.bool).triu(1)
    qkv, past = [(2, 3, 2), (2, 4, 2), (2, 4, 3)], torch.ones(3, 4, dtype=torch.bool).tril()

    def lstm(layer, x, h, c):
        outputs, (h, c) = layer(x, (h[None], c[None]))
        return outputs, h[0], c[0]

    return {
        "attention": (t.Identity(), qkv, lambda _, *x: [attend(*x)]),
        "causal": (t.Identity(), qkv, lambda _, *x: [attend(*x, is_causal=True)]),
        "masked": (t.Identity(), qkv, lambda _, *x: [attend(*x, mask)]),
        "masked and causal": (t.Identity(), qkv, lambda _, *x: [attend(*x, mask & past)]),
        "self-attention": (
            t.MultiheadAttention(4, 2, batch_first=True),
            [(2, 3, 4)],
            lambda f, x: f(x, x, x, ~padding, attn_mask=future, average_attn_weights=False),
        ),
        "cross-attention": (
            t.MultiheadAttention(4, 2, batch_first=True),
            [(2, 3, 4), (2, 4, 4), (2, 4, 4)],
            lambda f, *x: f(*x, need_weights=False, attn_mask=~mask.repeat_interleave(2, 0))[:1],
        ),
        "block": (block(t, 16, "gelu"), [(2, 3, 4)], lambda f, x: [f(x, future)]),
        "relu block": (block(t, 5, "relu"), [(2, 3, 4)], lambda f, x: [f(x, None, ~padding)]),
        "lstm": (t.LSTM(2, 3, batch_first=True), [(2, 4, 2), (2, 3), (2, 3)], lstm),
        "transposed": (t.ConvTranspose2d(2, 3, 2), [(2, 2, 2, 3)], lambda f, x: [f(x)]),
        "strided transposed": (
            t.ConvTranspose2d(2, 1, (3, 2), (2, 3), (1, 2), (1, 2)),
            [(1, 2, 2, 3)],
            lambda f, x: [f(x)],
        ),
    }


def block(t, hidden, activation):
    return t.TransformerEncoderLayer(4, 2, hidden, 0, activation, batch_first=True, norm_first=True)


def randomised(torch, layer):
    """The layer in float64, with no bias left at 0 and no scale at 1."""
    for parameter in layer.double().parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    return layer


def derivatives(torch, layer, shapes, call):
    inputs = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    outputs = call(randomised(torch, layer), *inputs)
    sum(y.sin().sum() for y in outputs).backward()
    return {
        "weights": layer.state_dict(),
        "inputs": dict(enumerate(inputs)),
        "outputs": dict(enumerate(outputs)),
        "gradients": dict(enumerate(x.grad for x in inputs))
        | {key: p.grad for key, p in layer.named_parameters()},
    }


def training(torch):
    """Ten steps of AdamW with groups, warm-up, a cosine and clipping."""
    t, rates = torch.nn, torch.optim.lr_scheduler
    model = randomised(torch, t.Sequential(t.Embedding(5, 4), block(t, 6, "gelu"), t.Linear(4, 5)))
    start = {key: w.clone() for key, w in model.state_dict().items()}
    groups = [
        {"params": [p for p in model.parameters() if p.ndim > 1], "weight_decay": 0.1},
        {"params": [p for p in model.parameters() if p.ndim == 1], "lr": 0.003},
    ]
    optimizer = torch.optim.AdamW(groups, lr=0.02)
    parts = [rates.LinearLR(optimizer, 1 / 3, total_iters=2), rates.CosineAnnealingLR(optimizer, 7)]
    schedule, tokens, losses = rates.SequentialLR(optimizer, parts, [3]), torch.tensor(TOKENS), []
    for _ in range(10):
        optimizer.zero_grad()
        logits = model(tokens[:, :-1])
        losses.append(t.functional.cross_entropy(logits.mT, tokens[:, 1:], label_smoothing=0.1))
        losses[-1].backward()
        assert t.utils.clip_grad_norm_(model.parameters(), 0.25) > 0.25
        optimizer.step()
        schedule.step()
    return {"weights": start, "trained": model.state_dict(), "losses": dict(enumerate(losses))}


if __name__ == "__main__":
    import torch

    torch.manual_seed(0)
    cases = {name: derivatives(torch, *case) for name, case in layers(torch).items()}
    arrays = {
        f"{name}/{part}/{key}": x.detach().numpy()
        for name, case in (cases | {"training": training(torch)}).items()
        for part, tensors in case.items()
        for key, x in tensors.items()
    }
    np.savez_compressed(FILE, **arrays)
