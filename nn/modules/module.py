"""`Module`: a function with parameters, which it finds among its own attributes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Self

from numpy.typing import ArrayLike

from autograd_core import Tensor
from autograd_core.extend import begin_group, end_group

from ..checks import Array
from ..habits import explain_size
from .loading import load_arrays
from .modes import Training
from .outline import listing, table
from .parameters import Buffer as Buffer
from .parameters import Parameter as Parameter
from .parameters import RandomKey as RandomKey
from .parameters import is_parameter
from .parts import Holder, collect, every_key, is_at, remember_shapes
from .parts import Scratch as Scratch
from .parts import scratch as scratch


class Module(Holder):
    """A layer or a network. Subclass it, keep its parts in attributes, and define `forward`.

    A module finds other modules and Tensors in its attributes, also inside lists, tuples and
    dicts. A `Parameter`, or any Tensor with `requires_grad=True`, is trained.

    Attributes
    ----------
    training : bool
        True in training mode, which is how a module starts. False in evaluation mode.
    not_saved : tuple of str
        The names of attributes that are not part of the model's state, such as an open log file.
        Checkpoints and rolling back leave them alone.

    Examples
    --------
    >>> class Scale(nn.Module):
    ...     def __init__(self):
    ...         self.gain = nn.Parameter(2.0)
    ...
    ...     def forward(self, x):
    ...         return self.gain * x
    >>> Scale()(np.ones(2)).tolist()
    [2.0, 2.0]
    """

    training = Training()
    _sublayers: tuple[str, ...] = ()  # the attributes in which one of nn's layers holds others
    _column_names: dict[str, list[str]] | None = None  # of the DataFrames that `fit` was given

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if isinstance(cls.training, bool):
            cls.training = Training(cls.training)

    if TYPE_CHECKING:
        forward: Callable[..., Any]  # a subclass may take any inputs
    else:

        def forward(self, x: Tensor) -> Tensor:
            """Compute the output. Call the module itself, as in `model(x)`, to run this.

            Parameters
            ----------
            x : array_like or Tensor, shape (batch, ...)
                The input, with one example in each row. Each layer's class gives its shape.

            Returns
            -------
            Tensor
            """
            raise NotImplementedError(f"{type(self).__name__} needs a method forward(self, x).")

    def __call__(self, *inputs: object, **options: object) -> Tensor:
        if "shapes" not in getattr(self, "_scratch", ()):
            remember_shapes(self)
        start = begin_group()  # so that a picture can show this call as one box
        try:
            return end_group(start, self.forward(*inputs, **options), type(self).__name__, "module")
        except TypeError as error:
            explain_size(error)
            raise

    def __setattr__(self, name: str, value: object) -> None:
        super().__setattr__(name, value)
        # Name the new Tensors for pictures. A shared one keeps the name that it has here.
        for key, x in collect(self._key(name), value, {id(self)}):
            if isinstance(x, Tensor) and not (x.name and is_at(self, x.name, x)):
                x.name = key

    def _key(self, name: str) -> str:
        """What an attribute adds to the keys of the Tensors in it."""
        return name

    def _tensors(self) -> dict[str, Tensor]:
        return {key: part for key, part in self._parts() if isinstance(part, Tensor)}

    def modules(self) -> list[Module]:
        """List this module and all those inside it.

        Returns
        -------
        list of Module

        Examples
        --------
        >>> nn.Sequential(nn.Linear(2, 3), nn.ReLU()).modules()[1:]
        [Linear(2, 3), ReLU()]
        """
        return [module for _, module in self.named_modules()]

    def named_modules(self) -> list[tuple[str, Module]]:
        """List this module, whose key is "", and all those inside it. A shared one is listed once.

        Returns
        -------
        list of (str, Module)

        Examples
        --------
        >>> nn.Sequential(nn.Linear(2, 3), nn.ReLU()).named_modules()[1:]
        [('0', Linear(2, 3)), ('1', ReLU())]
        """
        return [(key, part) for key, part in self._parts() if isinstance(part, Module)]

    def apply(self, function: Callable[[Module], object]) -> Self:
        """Call a function once on each module: first on those inside, and last on this one.

        Parameters
        ----------
        function : callable
            It takes a module and may change it, for example to set its starting weights.

        Returns
        -------
        Module
            This module.

        Examples
        --------
        >>> def halve(module):
        ...     if isinstance(module, nn.Linear):
        ...         with ag.no_grad():
        ...             module.weight *= 0.5
        >>> model = nn.MLP([2, 3, 1]).apply(halve)
        """
        for _, part in list(collect("", self, set(), inner_first=True)):
            if isinstance(part, Module):
                function(part)
        return self

    def named_parameters(self) -> list[tuple[str, Tensor]]:
        """List the parameters with their keys, frozen ones too.

        Returns
        -------
        list of (str, Tensor)

        Examples
        --------
        >>> [key for key, _ in nn.MLP([2, 1]).named_parameters()]
        ['0.weight', '0.bias']
        """
        named = [(key, tensor) for key, tensor in self._tensors().items() if is_parameter(tensor)]
        for key, tensor in named:
            # A layer that was appended to a list has not been told its full key yet.
            if tensor.name is None or key.endswith("." + tensor.name):
                tensor.name = key
        return named

    def parameters(self) -> list[Tensor]:
        """List the parameters, frozen ones too. A shared one is listed once.

        Returns
        -------
        list of Tensor

        Examples
        --------
        >>> [p.shape for p in nn.Linear(2, 3).parameters()]
        [(3, 2), (3,)]
        """
        return [tensor for _, tensor in self.named_parameters()]

    def zero_grad(self) -> None:
        """Set every parameter's `grad` to None, since `backward` adds to what is there."""
        for parameter in self.parameters():
            parameter.grad = None

    def train(self, mode: bool = True) -> Self:
        """Put this module and all inside it in training mode, where dropout is on.

        Parameters
        ----------
        mode : bool
            False gives evaluation mode.

        Returns
        -------
        Module
            This module.

        Examples
        --------
        >>> nn.Dropout().train(False).training
        False
        """
        for module in self.modules():
            module.training = bool(mode)
        return self

    def eval(self) -> Self:
        """Put this module and all inside it in evaluation mode, and return it: `train(False)`."""
        return self.train(False)

    def freeze(self) -> Self:
        """Stop training this module's parameters. A frozen `BatchNorm` also keeps its statistics.

        Returns
        -------
        Module
            This module.

        Examples
        --------
        >>> nn.Linear(2, 3).freeze().weight.requires_grad
        False
        """
        for parameter in self.parameters():
            if type(parameter) is Tensor:
                parameter.__class__ = Parameter  # or it would no longer count as a parameter
            parameter.requires_grad, parameter.grad = False, None
        return self

    def unfreeze(self) -> Self:
        """Train this module's parameters again, and return the module. This undoes `freeze`."""
        for parameter in self.parameters():
            parameter.requires_grad = True
        return self

    def _saved(self) -> dict[str, Tensor]:
        """The Tensors of `state_dict`. A shared one is under its first key."""
        first: dict[int, tuple[str, Tensor]] = {}
        for key, tensor in every_key(self):
            first.setdefault(id(tensor), (key, tensor))
        return dict(first.values())

    def state_dict(self) -> dict[str, Array]:
        """Copy the parameters, the buffers and the other Tensors. `nn.save` keeps all attributes.

        Returns
        -------
        dict of str to ndarray
            The arrays, under keys such as "0.weight".

        Examples
        --------
        >>> list(nn.Linear(2, 3).state_dict())
        ['weight', 'bias']
        """
        return {key: tensor.numpy() for key, tensor in self._saved().items()}

    def load_state_dict(self, arrays: Mapping[str, ArrayLike | Tensor]) -> None:
        """Copy arrays into the model. If any key or shape does not fit, nothing changes.

        Parameters
        ----------
        arrays : dict of str to array_like
            An array for each key of `state_dict`, in the same shape.

        Examples
        --------
        >>> line = nn.Linear(1, 1)
        >>> line.load_state_dict({"weight": [[2.0]], "bias": [1.0]})
        >>> line([3.0]).tolist()
        [7.0]
        """
        load_arrays(self, arrays)

    def summary(self) -> str:
        """Make a table of the layers, with the shapes and the number of their parameters.

        Returns
        -------
        str

        Examples
        --------
        >>> print(nn.MLP([2, 3]).summary())
        key  layer         shapes       parameters
        0    Linear(2, 3)  (3, 2) (3,)           9
        9 parameters, 9 trainable
        """
        return table(self)

    def __repr__(self) -> str:
        return listing(self)
