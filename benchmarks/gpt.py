"""A character GPT's training step with AdamW, in our library, in JAX and in torch."""

from typing import NamedTuple

import numpy as np

import nn

from .contenders import jax_adam, jitted_step
from .race import sized
from .workloads import BATCHES, RATES

TOKENS, DECAY = 65, 0.01


class Size(NamedTuple):
    blocks: int = 2
    width: int = 64
    heads: int = 4
    sequences: int = 16
    length: int = 32


SIZES = sized({"gpt": Size(), "odd_gpt": Size(3, 60, 3, 7, 45)}, {"gpt": Size(1, 4, 2, 2, 3)})


class GPT(nn.Module):
    def __init__(self, size):
        rng = np.random.default_rng(0)
        self.tokens = nn.Embedding(TOKENS, size.width, seed=rng)
        self.places = nn.Embedding(size.length, size.width, seed=rng)
        self.blocks = [
            nn.TransformerBlock(size.width, size.heads, seed=rng) for _ in range(size.blocks)
        ]
        self.norm, self.out = nn.LayerNorm(size.width), nn.Linear(size.width, TOKENS, seed=rng)

    def forward(self, x):
        h = self.tokens(x) + self.places(np.arange(x.shape[1]))
        for block in self.blocks:
            h = block(h, causal=True)
        return self.out(self.norm(h))


def loss(logits, y):
    return nn.cross_entropy(logits.reshape(-1, TOKENS), y.reshape(-1))


def batches(size):
    shape = (BATCHES, size.sequences, size.length + 1)
    text = np.random.default_rng(0).integers(TOKENS, size=shape)
    return [(each[:, :-1].copy(), each[:, 1:].copy()) for each in text]


def our_step(size, compile=True):
    model = GPT(size)
    optimizer = nn.AdamW(model.parameters(), lr=RATES["adam"], weight_decay=DECAY)
    return nn.train_step(model, loss, optimizer, compile=compile), batches(size)


def _logits(size, p, x, embed, linear, norm, attend, gelu):
    """The same model from a peer's own functions. `p` has the names of our `state_dict`."""

    def layer(function, h, name):
        return function(h, p[f"{name}weight"], p[f"{name}bias"])

    h = embed(x, p["tokens.weight"]) + p["places.weight"]
    for block in (f"blocks.{i}." for i in range(size.blocks)):
        mixed = layer(linear, layer(norm, h, f"{block}norm1."), f"{block}self_attn.in_proj_")
        mixed = attend(mixed.reshape(*x.shape, 3, size.heads, -1)).reshape(h.shape)
        h = h + layer(linear, mixed, f"{block}self_attn.out_proj.")
        hidden = gelu(layer(linear, layer(norm, h, f"{block}norm2."), f"{block}linear1."))
        h = h + layer(linear, hidden, f"{block}linear2.")
    return layer(linear, layer(norm, h, "norm."), "out.").reshape(-1, TOKENS)


def jax_step(size):
    import jax
    import jax.numpy as jnp

    def norm(h, weight, bias):
        return jax.nn.standardize(h, epsilon=1e-5) * weight + bias

    def attend(mixed):
        return jax.nn.dot_product_attention(*jnp.moveaxis(mixed, 2, 0), is_causal=True)

    def loss_of(p, x, y):
        embed, linear = lambda x, table: table[x], lambda h, w, b: h @ w.T + b
        z = _logits(size, p, x, embed, linear, norm, attend, lambda h: jax.nn.gelu(h, False))
        labels = jax.nn.one_hot(y.ravel(), TOKENS, dtype=z.dtype)
        return -(jax.nn.log_softmax(z) * labels).sum(axis=1).mean()

    weights = {name: jnp.array(x) for name, x in GPT(size).state_dict().items()}
    update, state = jax_adam(loss_of, weights, DECAY)
    return jitted_step(update, state), jax.device_put(batches(size))


def torch_step(size):
    import torch
    from torch.nn import functional

    def norm(h, weight, bias):
        return functional.layer_norm(h, weight.shape, weight, bias)

    def attend(mixed):
        q, k, v = mixed.permute(2, 0, 3, 1, 4)
        return functional.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2)

    p = {name: torch.tensor(x, requires_grad=True) for name, x in GPT(size).state_dict().items()}
    optimizer = torch.optim.AdamW(p.values(), RATES["adam"], weight_decay=DECAY, fused=True)
    parts = functional.embedding, functional.linear, norm, attend, functional.gelu

    def step(x, y):
        optimizer.zero_grad()
        value = functional.cross_entropy(_logits(size, p, x, *parts), y.ravel())
        value.backward()
        optimizer.step()
        return value.detach()

    return step, [(torch.tensor(x), torch.tensor(y)) for x, y in batches(size)]
