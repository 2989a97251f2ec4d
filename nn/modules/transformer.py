"""Attention, and the block that a transformer repeats."""

from __future__ import annotations

import math
from itertools import zip_longest

import numpy as np
from numpy.typing import DTypeLike

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.extend import Data, dtype_of, keep, matmul_t, shape_of

from ..checks import floats, like, operand, whole
from ..seeds import Seed, generator
from .initializers import glorot
from .inputs import require_shape
from .layers import Dropout, Layer, Linear, activation_from
from .module import Module
from .normalization import LayerNorm
from .parameters import Parameter


def attention(q: Data, k: Data, v: Data, mask: Data | None = None, causal: bool = False) -> Tensor:
    """Give each query a weighted mean of the values: `softmax(q @ k.mT / sqrt(width)) @ v`.

    Parameters
    ----------
    q : array_like, shape (..., queries, width)
        The queries. The leading axes of q, k and v broadcast.
    k : array_like, shape (..., keys, width)
        The keys.
    v : array_like, shape (..., keys, features)
        One value for each key.
    mask : array_like of bool, optional
        True where a query may attend to a key. It broadcasts to (..., queries, keys). A query
        that may attend to no key gives zeros.
    causal : bool
        Whether query i may attend only to the keys 0 to i. This applies together with `mask`.

    Returns
    -------
    Tensor, shape (..., queries, features)

    Examples
    --------
    >>> same = ag.Tensor(np.ones((3, 4)))
    >>> nn.attention(same, same, [[3.0], [6.0], [9.0]], causal=True).tolist()
    [[3.0], [4.5], [6.0]]
    """
    q, k, v = floats(q), floats(k), floats(v)
    _check_shapes(shape_of(q), shape_of(k), shape_of(v))
    return ag.matmul(_weights(q, k, mask, causal), v)


def _weights(q: Data, k: Data, mask: Data | None, causal: bool) -> Tensor:
    """How much each query attends to each key, with shape (..., queries, keys)."""
    scores = ag.matmul(q, ag.swapaxes(k, -1, -2)) * (1 / math.sqrt(shape_of(q)[-1]))
    allowed = None if mask is None else _checked_mask(mask, scores.shape)
    if causal:
        past = np.tri(*scores.shape[-2:], dtype=np.bool)
        allowed = past if allowed is None else ag.logical_and(allowed, past)
    if allowed is None:
        return ag.softmax(scores)
    # The lowest number gets the weight 0. So would -inf, but a whole row of it would give NaN.
    weights = ag.softmax(ag.where(allowed, scores, float(np.finfo(scores.dtype).min)))
    return weights if mask is None else keep(weights, allowed)  # a row with no key becomes 0


def _check_shapes(q: tuple[int, ...], k: tuple[int, ...], v: tuple[int, ...]) -> None:
    leading = zip_longest(q[-3::-1], k[-3::-1], v[-3::-1], fillvalue=1)
    if min(len(q), len(k), len(v)) < 2:
        cause = "Each needs at least 2 axes"
    elif q[-1] != k[-1]:
        cause = "The queries and the keys need the same width"
    elif k[-2] != v[-2]:
        cause = "Each key needs one value"
    elif 0 in k[-2:]:
        cause = "There must be at least one key, with a width of at least 1"
    elif any(len({*lengths} - {1}) > 1 for lengths in leading):
        cause = "Their leading axes must broadcast"
    else:
        return
    raise ValueError(
        "attention takes q of shape (..., queries, width), k of (..., keys, width) and v of "
        f"(..., keys, features); got {q}, {k} and {v}. {cause}."
    )


def _checked_mask(mask: Data, scores: tuple[int, ...]) -> Data:
    mask = operand(mask)
    if dtype_of(mask).kind != "b":
        raise TypeError(
            f"the mask must hold booleans, with True for 'may attend'; got {dtype_of(mask)}. For "
            "a mask of ones and zeros, pass mask == 1. For one of 0 and -inf, pass mask == 0."
        )
    shape = shape_of(mask)
    pairs = zip(shape[::-1], scores[::-1], strict=False)
    if len(shape) > len(scores) or any(n not in (1, wanted) for n, wanted in pairs):
        raise ValueError(
            f"the mask must broadcast to the scores' shape {scores}, which ends with (queries, "
            f"keys); got shape {shape}. For a mask of shape (batch, keys), pass mask[:, None]."
        )
    return mask


class MultiheadAttention(Module):
    """Several attentions side by side, each on its own learned projection of the inputs.

    Call it as `layer(query, key=None, value=None, mask=None, causal=False)`. `forward` describes
    these arguments.

    Parameters
    ----------
    width : int
        The number of features at each position, in the inputs and in the output.
    heads : int
        The number of attentions. It must divide `width`: each gets width / heads features.
    dropout : float
        In training mode, the probability that an attention weight is set to 0.
    seed : int or numpy.random.Generator, optional
        Fixes the starting weights and the dropout.
    dtype : data type
        "float32" or "float64". The inputs are converted to it.

    Examples
    --------
    >>> nn.MultiheadAttention(16, heads=4)(np.ones((5, 10, 16)), causal=True).shape
    (5, 10, 16)
    """

    _sublayers = ("out_proj", "dropout")

    def __init__(
        self,
        width: int,
        heads: int,
        dropout: float = 0.0,
        *,
        seed: Seed = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        self.width, self.heads = whole("width", width), whole("heads", heads)
        if width % heads:
            raise ValueError(
                f"heads must divide width, because each head gets an equal part of it; got width "
                f"{width} and {heads} heads. Choose a width such as {width - width % -heads}."
            )
        rng = generator(seed)
        # The projections of the queries, the keys and the values, one above the other.
        self.in_proj_weight = Parameter(glorot((3 * width, width), rng), dtype)
        self.in_proj_bias = Parameter(np.zeros(3 * width), dtype)
        self.out_proj = Linear(width, width, seed=rng, dtype=dtype)
        self.dropout = Dropout(dropout, seed=rng)

    def forward(
        self,
        query: Data,
        key: Data | None = None,
        value: Data | None = None,
        mask: Data | None = None,
        causal: bool = False,
    ) -> Tensor:
        """Let each position of `query` attend to the positions of `key`.

        Parameters
        ----------
        query : array_like, shape (batch, queries, width)
            The sequences that attend.
        key : array_like, shape (batch, keys, width), optional
            The sequences that they attend to. By default `query`, which is self-attention.
        value : array_like, shape (batch, keys, width), optional
            What is averaged. By default `key`.
        mask : array_like of bool, optional
            True where a query may attend to a key. Its shape is (queries, keys), (batch, queries,
            keys) or (batch, heads, queries, keys). An axis of length 1 broadcasts.
        causal : bool
            Whether query i may attend only to the keys 0 to i.

        Returns
        -------
        Tensor, shape (batch, queries, width)

        Examples
        --------
        >>> nn.MultiheadAttention(8, 2)(np.ones((5, 3, 8)), np.ones((5, 7, 8))).shape
        (5, 3, 8)
        """
        key = query if key is None else key
        weights = self.attention_weights(query, key, mask, causal)
        batch, _, queries, keys = weights.shape
        v = self._project("value", key if value is None else value, batch, keys)
        heads = self.dropout(weights) @ v
        return self.out_proj(ag.swapaxes(heads, 1, 2).reshape(batch, queries, self.width))

    def attention_weights(
        self, query: Data, key: Data | None = None, mask: Data | None = None, causal: bool = False
    ) -> Tensor:
        """Compute how much each query attends to each key, before dropout.

        Parameters
        ----------
        query, key, mask, causal
            As in `forward`.

        Returns
        -------
        Tensor, shape (batch, heads, queries, keys)
            Each row sums to 1, or to 0 if the query may attend to no key.

        Examples
        --------
        >>> layer = nn.MultiheadAttention(4, heads=1)
        >>> layer.attention_weights(np.zeros((1, 2, 4)), causal=True).tolist()
        [[[[1.0, 0.0], [0.5, 0.5]]]]
        """
        q = self._project("query", query, "batch", "time")
        k = self._project("key", query if key is None else key, len(q), "time")
        if mask is not None and len(shape_of(mask := operand(mask))) == 3:
            mask = ag.expand_dims(mask, 1)  # the same for all heads
        return _weights(q, k, mask, causal)

    def _project(self, role: str, x: Data, batch: int | str, time: int | str) -> Tensor:
        """The queries, keys or values of all heads, with shape (batch, heads, time, features)."""
        x = like(x, self.in_proj_weight)
        require_shape(self, x, batch, time, self.width, what=f"a {role}")
        start = ("query", "key", "value").index(role) * self.width
        rows = slice(start, start + self.width)
        y = matmul_t(x, self.in_proj_weight[rows]) + self.in_proj_bias[rows]
        return ag.swapaxes(y.reshape(*y.shape[:2], self.heads, self.width // self.heads), 1, 2)

    @staticmethod
    def _size(width: int, **_: object) -> int:
        return 3 * width * width

    def _settings(self) -> str:
        return f"{self.width}, {self.heads}"


class TransformerBlock(Module):
    """Self-attention and then a small MLP. Each reads a normalised x and adds its result to x.

    Call it as `block(x, mask=None, causal=False)`, for x of shape (batch, time, width). The output
    has the same shape. `mask` and `causal` are as in `MultiheadAttention.forward`.

    Parameters
    ----------
    width : int
        The number of features at each position.
    heads : int
        The number of attention heads. It must divide `width`.
    hidden : int, optional
        The number of hidden units in the MLP. By default 4 × width.
    dropout : float
        The probability of dropout on the attention weights, the hidden units and both results.
    activation : str, Module or function
        What follows the MLP's first layer, such as "gelu" or "relu".
    seed : int or numpy.random.Generator, optional
        Fixes the starting weights and the dropout.
    dtype : data type
        "float32" or "float64". The input is converted to it.

    Examples
    --------
    >>> nn.TransformerBlock(16, heads=4)(np.ones((5, 10, 16)), causal=True).shape
    (5, 10, 16)
    """

    _sublayers = ("self_attn", "linear1", "activation", "linear2", "norm1", "norm2", "dropout")

    def __init__(
        self,
        width: int,
        heads: int,
        hidden: int | None = None,
        dropout: float = 0.0,
        activation: str | Layer = "gelu",
        *,
        seed: Seed = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        rng = generator(seed)
        self.self_attn = MultiheadAttention(width, heads, dropout, seed=rng, dtype=dtype)
        hidden = 4 * width if hidden is None else whole("hidden", hidden)
        self.linear1 = Linear(width, hidden, seed=rng, dtype=dtype)
        self.activation = activation_from("activation", activation)
        self.linear2 = Linear(hidden, width, seed=rng, dtype=dtype)
        self.norm1, self.norm2 = LayerNorm(width, dtype=dtype), LayerNorm(width, dtype=dtype)
        self.dropout = Dropout(dropout, seed=rng)

    def forward(self, x: Data, mask: Data | None = None, causal: bool = False) -> Tensor:
        """Apply the block to a batch of sequences.

        Parameters
        ----------
        x : array_like, shape (batch, time, width)
            The sequences.
        mask, causal
            Which positions may attend to which, as in `MultiheadAttention.forward`.

        Returns
        -------
        Tensor, shape (batch, time, width)
        """
        x = like(x, self.self_attn.in_proj_weight)
        require_shape(self, x, "batch", "time", self.self_attn.width)
        y = self.dropout(self.self_attn(self.norm1(x), mask=mask, causal=causal)) + x
        hidden = self.dropout(self.activation(self.linear1(self.norm2(y))))
        return self.dropout(self.linear2(hidden)) + y

    def attention_weights(self, x: Data, mask: Data | None = None, causal: bool = False) -> Tensor:
        """Compute how much each position attends to each other one in this block.

        Parameters
        ----------
        x, mask, causal
            The arguments that the block is called with.

        Returns
        -------
        Tensor, shape (batch, heads, time, time)

        Examples
        --------
        >>> nn.TransformerBlock(16, heads=4).attention_weights(np.ones((5, 10, 16))).shape
        (5, 4, 10, 10)
        """
        return self.self_attn.attention_weights(self.norm1(x), mask=mask, causal=causal)

    def _settings(self) -> str:
        return self.self_attn._settings()
