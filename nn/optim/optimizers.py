"""Gradient descent and its refinements.

Each optimizer is one method, `update`, which computes the new value of one parameter. `read` gives
the array in a Buffer, and `assign` replaces it. The same lines run eagerly and in a compiled step.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Any, Unpack

import numpy as np

from autograd_core.extend import assign, read

from ..checks import Array, real
from ..modules.module import Buffer
from .optimizer import Clipping, Options, Parameters
from .optimizer import Optimizer as Optimizer


def _fraction(name: str, value: object) -> float:
    """A number in [0, 1)."""
    return real(name, value, below=1)


def _two_fractions(name: str, value: Any) -> tuple[float, float]:
    """A pair of numbers in [0, 1)."""
    if not hasattr(value, "__len__") or len(value) != 2:
        raise ValueError(f"{name} must be two numbers in [0, 1), got {value!r}.")
    return _fraction(f"{name}[0]", value[0]), _fraction(f"{name}[1]", value[1])


def _flag(name: str, value: object) -> bool:
    """True or False."""
    if value not in (True, False):
        raise ValueError(f"{name} must be True or False, got {value!r}.")
    return bool(value)


@cache
def _constants(dtype: np.dtype[Any]) -> Callable[[float], Array]:
    """Gives a number in this type. NumPy computes with that twice as fast as with a float."""
    return lru_cache(partial(np.array, dtype=dtype))


class SGD(Optimizer):
    """Gradient descent, with optional momentum.

    Parameters
    ----------
    parameters : iterable of Tensor, or of dict
        What to train, or parameter groups.
    lr : float
        The learning rate.
    momentum : float
        The fraction of the velocity that is kept from one step to the next, in [0, 1).
    nesterov : bool
        Whether to look ahead along the velocity.
    **options
        `weight_decay`, `clip_norm`, `clip_value` and `schedule`: see `Optimizer`.

    Examples
    --------
    >>> w = nn.Parameter([3.0, -4.0])
    >>> (w @ w / 2).backward()
    >>> nn.SGD([w], lr=0.5).step()
    >>> w.numpy()
    array([ 1.5, -2. ])
    """

    memories = ("velocity",)
    _settings = Optimizer._settings | {"momentum": _fraction, "nesterov": _flag}
    momentum: float
    nesterov: bool

    def __init__(
        self,
        parameters: Parameters,
        lr: float = 0.01,
        momentum: float = 0.0,
        nesterov: bool = False,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(parameters, lr, **options)
        self._set(momentum=momentum, nesterov=nesterov)
        if nesterov and not momentum:
            raise ValueError("nesterov=True looks ahead along the momentum. Pass momentum=0.9 too.")

    def update(
        self, weight: Array, gradient: Array, lr: float, count: float, velocity: Buffer
    ) -> Array:
        """Step against the gradient, or against the velocity.

        Parameters
        ----------
        weight, gradient, lr, count
            As in `Optimizer.update`.
        velocity : Buffer
            The running sum of the gradients, of the weight's shape.
        """
        if not self.momentum:
            return weight - lr * gradient
        v = self.momentum * read(velocity) + gradient
        assign(velocity, v)
        return weight - lr * (gradient + self.momentum * v if self.nesterov else v)


class RMSprop(Optimizer):
    """Gradient descent that divides each entry of the gradient by its recent size.

    Parameters
    ----------
    parameters : iterable of Tensor, or of dict
        What to train, or parameter groups.
    lr : float
        The learning rate.
    alpha : float
        The decay rate of the running average of squared gradients, in [0, 1).
    eps : float
        Added to the divisor, so that it is never 0.
    **options
        `weight_decay`, `clip_norm`, `clip_value` and `schedule`: see `Optimizer`.

    Examples
    --------
    >>> w = nn.Parameter([3.0, -4.0])
    >>> (w @ w).backward()
    >>> nn.RMSprop([w], lr=0.01).step()
    >>> w.numpy().round(6)
    array([ 2.9, -3.9])
    """

    memories = ("mean_square",)
    _settings = Optimizer._settings | {"alpha": _fraction, "eps": real}
    alpha: float
    eps: float

    def __init__(
        self,
        parameters: Parameters,
        lr: float = 0.01,
        alpha: float = 0.99,
        eps: float = 1e-8,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(parameters, lr, **options)
        self._set(alpha=alpha, eps=eps)

    def update(
        self, weight: Array, gradient: Array, lr: float, count: float, mean_square: Buffer
    ) -> Array:
        """Step against the gradient over its root mean square.

        Parameters
        ----------
        weight, gradient, lr, count
            As in `Optimizer.update`.
        mean_square : Buffer
            The running average of the squared gradient, of the weight's shape.
        """
        v = self.alpha * read(mean_square) + (1 - self.alpha) * (gradient * gradient)
        assign(mean_square, v)
        return weight - lr * gradient / (np.sqrt(v) + self.eps)


class Adam(Optimizer):
    """Momentum and RMSprop together, as in Kingma and Ba (2015), Algorithm 1.

    Parameters
    ----------
    parameters : iterable of Tensor, or of dict
        What to train, or parameter groups.
    lr : float
        The learning rate. The first step moves each entry by about this much.
    betas : (float, float)
        The decay rates of the running averages of the gradient and of its square, in [0, 1).
    eps : float
        Added to the divisor, so that it is never 0.
    **options
        `weight_decay`, `clip_norm`, `clip_value` and `schedule`: see `Optimizer`.

    Examples
    --------
    >>> w = nn.Parameter([3.0, -4.0])
    >>> (w @ w).backward()
    >>> nn.Adam([w], lr=0.1).step()
    >>> w.numpy().round(6)
    array([ 2.9, -3.9])
    """

    memories = ("mean", "mean_square")
    _settings = Optimizer._settings | {"betas": _two_fractions, "eps": real}
    betas: tuple[float, float]
    eps: float

    def __init__(
        self,
        parameters: Parameters,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(parameters, lr, **options)
        self._set(betas=betas, eps=eps)

    def update(
        self,
        weight: Array,
        gradient: Array,
        lr: float,
        count: float,
        mean: Buffer,
        mean_square: Buffer,
    ) -> Array:
        """Step against the mean gradient over its root mean square.

        Parameters
        ----------
        weight, gradient, lr, count
            As in `Optimizer.update`.
        mean, mean_square : Buffer
            The running averages of the gradient and of its square, of the weight's shape.
        """
        beta1, beta2 = self.betas
        c = _constants(weight.dtype)
        m = c(beta1) * read(mean) + c(1 - beta1) * gradient
        v = c(beta2) * read(mean_square) + c(1 - beta2) * (gradient * gradient)
        assign(mean, m)
        assign(mean_square, v)
        # Both averages start at 0, which makes them too small by the factor 1 - beta**count.
        # Multiplying an array by 1 / x is several times faster than dividing it by x.
        m_hat = m * (1 / (1 - beta1**count))
        v_hat = v * (1 / (1 - beta2**count))
        return weight - lr * m_hat / (np.sqrt(v_hat) + c(self.eps))


class AdamW(Adam):
    """Adam whose weight decay shrinks the parameters directly, and stays out of the averages.

    Parameters
    ----------
    parameters : iterable of Tensor, or of dict
        What to train, or parameter groups.
    lr, betas, eps
        As in `Adam`.
    weight_decay : float
        Each step multiplies the parameters by `1 - lr * weight_decay`.
    **options
        `clip_norm`, `clip_value` and `schedule`: see `Optimizer`.

    Examples
    --------
    >>> layer = nn.Linear(4, 2)
    >>> groups = [{"params": [layer.weight]}, {"params": [layer.bias], "weight_decay": 0}]
    >>> nn.AdamW(groups, weight_decay=0.1)
    AdamW(lr=0.001, weight_decay=0.1, betas=(0.9, 0.999), eps=1e-08)
    """

    def __init__(
        self,
        parameters: Parameters,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        *,
        weight_decay: float = 0.01,
        **options: Unpack[Clipping],
    ) -> None:
        super().__init__(parameters, lr, betas, eps, weight_decay=weight_decay, **options)

    def _decayed(
        self, weight: Array, gradient: Array, lr: float, decay: float
    ) -> tuple[Array, Array]:
        return (1 - lr * decay) * weight, gradient
