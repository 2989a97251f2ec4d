"""What the engine's tests share."""

import numpy as np

import autograd_core as ag
from autograd_core.trees import flatten


def numbers(*shape, low=-1.5, high=1.5, seed=0):
    return np.random.default_rng([seed, *shape]).uniform(low, high, shape)


def assert_same(actual, expected, tolerance=None):
    """Two trees agree in shapes, types and, to the precision of their type, values."""
    for a, b in zip(flatten(actual)[0], flatten(expected)[0], strict=True):
        a, b = np.asarray(a.numpy() if isinstance(a, ag.Tensor | ag.Value) else a), np.asarray(b)
        assert (a.shape, a.dtype) == (b.shape, b.dtype)
        rtol = tolerance or (2e-4 if b.dtype == np.float32 else 1e-10)
        scale = np.abs(b[np.isfinite(b)].astype(float)).max(initial=1)
        np.testing.assert_allclose(a, b, rtol=rtol, atol=rtol * scale)


def _weights(shape):
    """All different, and made with no generator, which would keep a function from compiling."""
    return np.asarray(1 + np.sin(1 + np.arange(np.prod(shape, dtype=int))).reshape(shape) / 2)


def scalarized(f):
    """One number that depends on each entry of f's result in its own way, and not linearly."""

    def total(*args):
        results = flatten(f(*args))[0]
        weights = [_weights(np.shape(y)).astype(y.dtype) for y in results]
        return sum(ag.sum(w * ag.sin(y)) for w, y in zip(weights, results, strict=True))

    return total


def assert_forward_matches_reverse(f, args, tolerance=1e-9):
    """⟨w, Jv⟩ by forward mode is ⟨Jᵀw, v⟩ by reverse mode."""
    total = scalarized(f)
    directions = [numbers(*np.shape(x), seed=i + 1) for i, x in enumerate(args)]
    gradients = ag.grad(total, range(len(args)))(*args)
    terms = [np.sum(g * v) for g, v in zip(gradients, directions, strict=True)]
    forward = ag.jvp(total, args, directions)[1]
    assert abs(forward - sum(terms)) <= tolerance * (1 + np.abs(terms).sum())


def everything_about(f):
    """A function that gives f's value, its gradients, a second derivative and a tangent."""

    def everything(*args):
        gradient = ag.grad(scalarized(f), range(len(args)))
        second = ag.grad(scalarized(gradient), range(len(args)))
        return ag.jvp(f, args, args), gradient(*args), second(*args)

    return everything


def assert_does_everything(ours, theirs, x):
    """`ours` has the values and slopes of `theirs`, curves rightly, batches and compiles."""
    assert_same(ours(ag.Tensor(x, requires_grad=True)), theirs(x))
    total, expected = scalarized(ours), scalarized(theirs)
    gradient, direction = ag.grad(total), numbers(*x.shape, seed=3)
    steps = 1e-6 * np.eye(x.size).reshape(-1, *x.shape)
    slopes = np.reshape([(expected(x + h) - expected(x - h)) / 2e-6 for h in steps], x.shape)
    assert_same(gradient(x), slopes, tolerance=1e-6)
    assert_same(ag.jvp(total, (x,), (direction,))[1], np.sum(slopes * direction), tolerance=1e-5)

    bend = (gradient(x + 1e-6 * direction) - gradient(x - 1e-6 * direction)) / 2e-6
    assert_same(ag.grad(lambda x: ag.sum(gradient(x) * direction))(x), bend, tolerance=1e-5)

    both, points = ag.value_and_grad(total), np.stack([x, x * 0.97])
    eager = [both(point) for point in points]
    compiled = ag.jit(both)
    assert_same([compiled(point) for point in points], eager, tolerance=1e-8)
    assert_same(ag.vmap(both)(points), [*map(np.stack, zip(*eager, strict=True))], 1e-8)
