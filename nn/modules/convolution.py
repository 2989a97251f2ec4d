"""Layers that slide a window over a signal or an image. Input is (batch, channels, ...)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import DTypeLike

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.extend import Data, keep, shape_of

from ..checks import floats, like, whole
from ..seeds import Seed
from .initializers import Initializer, initial
from .inputs import require_shape
from .module import Module
from .parameters import Parameter

Lengths = int | Sequence[int]  # one for all of a window's axes, or one for each


class _Sliding(Module):
    """A layer that computes one number from each window of its padded input."""

    _axes: ClassVar[tuple[str, ...]] = ("height", "width")
    padding: str | tuple[int, ...]

    def __init__(
        self, kernel_size: Lengths, stride: Lengths, padding: Lengths | str, dilation: Lengths = 1
    ) -> None:
        self.kernel_size = self._lengths("kernel_size", kernel_size)
        self.stride = self._lengths("stride", stride)
        self.dilation = self._lengths("dilation", dilation)
        if not isinstance(padding, str) or padding == "valid":
            self.padding = self._lengths("padding", 0 if isinstance(padding, str) else padding, 0)
        elif padding == "same" and max(self.stride) == 1:
            self.padding = padding
        else:
            raise ValueError(
                f'{type(self).__name__}: padding is a number of zeros, "valid", or with stride 1 '
                f'"same"; got {padding!r} with stride {stride}.'
            )

    def _lengths(self, name: str, given: Any, least: int = 1) -> tuple[int, ...]:
        lengths = given if np.ndim(given) else [given] * len(self._axes)
        if len(lengths) != len(self._axes):
            raise ValueError(
                f"{type(self).__name__}: {name} is one number, or one for each of "
                f"({', '.join(self._axes)}); got {given!r}."
            )
        return tuple(whole(name, n, least) for n in lengths)

    def _windows(self, x: Tensor, channels: int | str = "channels", fill: float = 0.0) -> Tensor:
        """x with the axes (batch, channels, *position of the window, *position in the window)."""
        require_shape(self, x, "batch", channels, *self._axes)
        spans = tuple(d * (k - 1) + 1 for k, d in zip(self.kernel_size, self.dilation, strict=True))
        if isinstance(self.padding, str):
            borders = [((span - 1) // 2, span // 2) for span in spans]
        else:
            borders = [(n, n) for n in self.padding]
        if any(n + sum(b) < span for n, b, span in zip(x.shape[2:], borders, spans, strict=True)):
            raise ValueError(
                f"{self!r} has a window of shape {spans}, which does not fit in input of shape "
                f"{x.shape}. Pad the input, or shrink it less in the layers before."
            )
        if any(map(sum, borders)):
            x = ag.pad(x, [(0, 0), (0, 0), *borders], constant_values=fill)
        spatial = tuple(range(2, x.ndim))
        return ag.sliding_window_view(
            x, self.kernel_size, spatial, stride=self.stride, dilation=self.dilation
        )

    def _describe(self, **usual: tuple[int, ...] | int) -> str:
        """The kernel's size, and the settings that are not the usual ones."""

        def short(x: object) -> object:
            return x[0] if isinstance(x, tuple) and len(set(x)) == 1 else x

        given = {name: short(getattr(self, name)) for name in usual}
        unusual = [f"{name}={x!r}" for name, x in given.items() if x != short(usual[name])]
        return ", ".join([str(short(self.kernel_size)), *unusual])


class _Convolution(_Sliding):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Lengths,
        stride: Lengths = 1,
        padding: Lengths | Literal["same", "valid"] = 0,
        dilation: Lengths = 1,
        *,
        bias: bool = True,
        init: str | Initializer = "he",
        seed: Seed = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(kernel_size, stride, padding, dilation)
        self.in_channels = whole("in_channels", in_channels)
        self.out_channels = whole("out_channels", out_channels)
        shape = (self.out_channels, self.in_channels, *self.kernel_size)
        self.weight = Parameter(initial(init, shape, seed), dtype)
        self.bias = Parameter(np.zeros(out_channels), dtype) if bias else None

    def forward(self, x: Data) -> Tensor:
        return self._filter(self._windows(like(x, self.weight), self.in_channels), self.weight)

    def _filter(self, windows: Tensor, filters: Tensor) -> Tensor:
        within = np.arange(-len(self._axes), 0)
        # Each window, with all its channels, is one input of a linear layer. The product is
        # fastest with the batch as the last axis.
        y = ag.tensordot(filters, ag.moveaxis(windows, 0, -1), ([1, *within], [0, *within - 1]))
        y = ag.moveaxis(y, -1, 0)
        return y if self.bias is None else y + self.bias.reshape(-1, *[1] * len(within))

    @classmethod
    def _size(cls, in_channels: int, out_channels: int, kernel_size: Any, **_: object) -> int:
        window = math.prod(kernel_size) if np.ndim(kernel_size) else kernel_size ** len(cls._axes)
        return in_channels * out_channels * window

    def _settings(self) -> str:
        window = self._describe(stride=1, padding=0, dilation=1)
        biased = ", bias=False" * (self.bias is None)
        return f"{self.in_channels}, {self.out_channels}, {window}{biased}"


class Conv1d(_Convolution):
    """Slides `out_channels` filters along signals of shape (batch, in_channels, length).

    Parameters
    ----------
    in_channels, out_channels, kernel_size, stride, padding, dilation, bias, init, seed, dtype
        As in `Conv2d`, for one axis. `weight` has shape (out_channels, in_channels, kernel_size).

    Examples
    --------
    >>> nn.Conv1d(1, 8, 3)(np.ones((5, 1, 20))).shape
    (5, 8, 18)
    """

    _axes = ("length",)


class Conv2d(_Convolution):
    """Slides `out_channels` filters over images of shape (batch, in_channels, height, width).

    Parameters
    ----------
    in_channels, out_channels : int
        `weight` has shape `(out_channels, in_channels, *kernel_size)`.
    kernel_size : int or pair of int
        A filter's height and width.
    stride : int or pair of int
        How far a filter moves each time.
    padding : int, pair of int, "valid" or "same"
        The zeros that are added on each side. "valid" adds none, and "same" keeps the image's size.
    dilation : int or pair of int
        How far apart a filter's entries are.
    bias : bool
        Whether to add a learned number to each output channel.
    init : str or callable
        How the weights start: "glorot", "he", or a function of (shape, random generator).
    seed : int or numpy.random.Generator, optional
        Fixes the starting weights.
    dtype : data type
        "float32" or "float64". The input is converted to it.

    Examples
    --------
    >>> nn.Conv2d(1, 8, 3)(np.ones((5, 1, 28, 28))).shape
    (5, 8, 26, 26)
    """


class ConvTranspose2d(_Convolution):
    """Enlarges images: each input pixel adds a scaled copy of a filter to the output.

    It is the transpose of a `Conv2d` with the same settings. The input has shape (batch,
    in_channels, height, width), and a side of length n becomes
    (n − 1) × stride + kernel_size − 2 × padding + output_padding.

    Parameters
    ----------
    in_channels, out_channels : int
        `weight` has shape `(in_channels, out_channels, *kernel_size)`.
    kernel_size : int or pair of int
        A filter's height and width.
    stride : int or pair of int
        How far apart the copies are in the output.
    padding : int or pair of int
        How many rows and columns are cut from each side of the output.
    output_padding : int or pair of int
        How many rows and columns are added at the bottom and on the right. Less than `stride`.
    bias, init, seed, dtype
        As in `Conv2d`. `init` draws that layer's shape, and the first two axes are then swapped.

    Examples
    --------
    >>> nn.ConvTranspose2d(8, 1, 4, stride=2, padding=1)(np.ones((5, 8, 14, 14))).shape
    (5, 1, 28, 28)
    """

    padding: tuple[int, ...]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Lengths,
        stride: Lengths = 1,
        padding: Lengths = 0,
        output_padding: Lengths = 0,
        *,
        bias: bool = True,
        init: str | Initializer = "he",
        seed: Seed = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        window = (kernel_size, stride, self._lengths("padding", padding, 0))
        super().__init__(
            in_channels, out_channels, *window, bias=bias, init=init, seed=seed, dtype=dtype
        )
        self.weight = Parameter(self.weight.numpy().swapaxes(0, 1).copy())
        self.output_padding = self._lengths("output_padding", output_padding, 0)
        if np.greater_equal(self.output_padding, self.stride).any():
            raise ValueError(f"{self!r}: output_padding must be less than the stride. Lower it.")

    def forward(self, x: Data) -> Tensor:
        x = like(x, self.weight)
        require_shape(self, x, "batch", self.in_channels, *self._axes)
        for axis in (2, 3):
            x = self._spread(x, axis)
        # What remains is an ordinary convolution, with each filter turned by 180 degrees.
        filters = ag.flip(ag.swapaxes(self.weight, 0, 1), (2, 3))
        return self._filter(ag.sliding_window_view(x, self.kernel_size, (2, 3)), filters)

    def _spread(self, x: Data, axis: int) -> Tensor:
        """x with its pixels `stride` apart along one axis, and zeros between and around them."""
        settings = (self.kernel_size, self.stride, self.padding, self.output_padding)
        size, stride, cut, extra = (setting[axis - 2] for setting in settings)
        count = shape_of(x)[axis]
        length = (count - 1) * stride + size - 2 * cut + extra  # of the output
        if length < 1:
            raise ValueError(f"{self!r} cuts off all of the output of a side of {count}. Pad less.")
        pixel, gap = np.divmod(np.arange(length + size - 1) - (size - 1 - cut), stride)
        is_pixel = (gap == 0) & (pixel >= 0) & (pixel < count)
        spread = ag.take(x, pixel.clip(0, count - 1), axis)
        return keep(spread, is_pixel.reshape(-1, *[1] * (3 - axis)))

    def _settings(self) -> str:
        extra = f", output_padding={self.output_padding}" * any(self.output_padding)
        return super()._settings() + extra


class _Pool(_Sliding):
    def __init__(
        self, kernel_size: Lengths, stride: Lengths | None = None, padding: Lengths = 0
    ) -> None:
        stride = kernel_size if stride is None else stride
        borders = self._lengths("padding", padding, 0)
        super().__init__(kernel_size, stride, borders)
        if any(2 * n > k for n, k in zip(borders, self.kernel_size, strict=True)):
            raise ValueError(f"{self!r}: padding may be at most half the window. Pad less.")

    def _settings(self) -> str:
        return self._describe(stride=self.kernel_size, padding=0)


class MaxPool2d(_Pool):
    """The largest entry of each window, in each channel. Equal entries share the gradient.

    Parameters
    ----------
    kernel_size : int or pair of int
        A window's height and width. The input has shape (batch, channels, height, width).
    stride : int or pair of int, optional
        How far the window moves each time. By default the windows lie side by side.
    padding : int or pair of int
        The entries that are added on each side: at most half the window. They are −∞.

    Examples
    --------
    >>> nn.MaxPool2d(2)([[[[1.0, 2.0], [3.0, 4.0]]]]).tolist()
    [[[[4.0]]]]
    """

    def forward(self, x: Data) -> Tensor:
        return ag.max(self._windows(floats(x), fill=-math.inf), (-2, -1))


class AvgPool2d(_Pool):
    """The mean of each window, in each channel.

    Parameters
    ----------
    kernel_size : int or pair of int
        A window's height and width. The input has shape (batch, channels, height, width).
    stride : int or pair of int, optional
        How far the window moves each time. By default the windows lie side by side.
    padding : int or pair of int
        The entries that are added on each side: at most half the window. They count as zeros.

    Examples
    --------
    >>> nn.AvgPool2d(2)([[[[1.0, 2.0], [3.0, 4.0]]]]).tolist()
    [[[[2.5]]]]
    """

    def forward(self, x: Data) -> Tensor:
        return ag.mean(self._windows(floats(x)), (-2, -1))
