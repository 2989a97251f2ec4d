"""The checks of notebooks 4 to 6: descent, backpropagation and new ops."""

import operator
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

import autograd_core as ag
import nn

from ..verdicts import (
    Array,
    Function,
    Wrong,
    call,
    close,
    finite_differences,
    numbers,
    require,
    result_of,
    several,
)

SUM_OVER_THE_BATCH = (
    "The same bias is added to every example, so its gradient must be summed over the batch."
)


def speed_limit(answer: object) -> None:
    limit = float(numbers(answer, name="largest_step"))
    require(limit > 0, "A step size is positive.")
    gradient = ag.grad(lambda w: 2 * w[0] ** 2 + 2 * w[1] ** 2 + 2 * w[0] * w[1])

    def converges(lr: float) -> bool:
        w = np.array([1.0, 0.0])
        for _ in range(300):
            w = w - lr * gradient(w)
        return bool(np.linalg.norm(w) < 1)

    require(
        converges(0.98 * limit),
        f"Descent already diverges a little below {limit:.3g}. In which direction is the "
        "curvature greatest? That direction does not have to be an axis.",
    )
    require(not converges(1.02 * limit), f"Descent still converges a little above {limit:.3g}.")


def better_trap(f: Function) -> None:
    numbers(call(f, np.zeros(3)))
    test = ag.critical_point(f, np.zeros(3))
    require(test.kind != "not critical", f"The gradient at the origin is {test.gradient}, not 0.")
    for held in range(3):
        eigenvalues = np.linalg.eigvalsh(np.delete(np.delete(test.hessian, held, 0), held, 1))
        require(
            eigenvalues.min() > 1e-9,
            f"With w[{held}] fixed at 0, the Hessian's eigenvalues are {eigenvalues.round(3)}. "
            "Both must be positive.",
        )
    require(
        test.kind == "saddle",
        f"The whole Hessian has the eigenvalues {test.eigenvalues.round(3)}. A saddle needs a "
        "negative one.",
    )


def newton_step(answer: Function) -> None:
    curvature, lowest = np.array([[3.0, 1.0], [1.0, 2.0]]), np.array([1.0, -2.0])

    def bowl(w: Array) -> Array:
        return 0.5 * (w - lowest) @ curvature @ (w - lowest)

    for start in np.array([4.0, 1.0]), np.array([-1.0, 0.5]):
        got = numbers(call(answer, bowl, start), (2,))
        require(not close(got, lowest - start), "That is the step d. Return the new point.")
        require(bowl(got) < bowl(start), "On a quadratic function, your step does not go downhill.")
        require(
            close(got, lowest),
            "On a quadratic function the approximation is exact, so one step should reach the "
            "minimum. "
            f"Yours ends {np.linalg.norm(got - lowest):.3g} away. Do you use the whole Hessian?",
        )


def be_the_engine(a_bar: object, b_bar: object) -> None:
    got = numbers(a_bar, name="a_bar"), numbers(b_bar, name="b_bar")
    wanted = finite_differences(lambda v: (v[0] * v[1] + v[0]) ** 2, np.array([2.0, 3.0]))
    require(close(got[1], wanted[1]), "b_bar is wrong. Multiply the local derivatives from L to b.")
    require(
        close(got[0], wanted[0]),
        "b_bar is right, but a_bar is not. How many paths lead from a to L?",
    )


def layer_backward(answer: Function) -> None:
    rng = np.random.default_rng(0)
    G, X, W, b = (rng.normal(size=shape) for shape in [(5, 2), (5, 3), (2, 3), (2,)])
    got = several(call(answer, G, X, W, b), 3)

    def gradients(activation: Function) -> Any:
        return ag.grad(lambda v: (G * activation(v[0] @ v[1].T + v[2])).sum())((X, W, b))

    # Once the gradient of X is right, the student has the slope of tanh right.
    hints = {
        "X": "At which point do you take the slope of tanh?",
        "W": "Every example uses W. What does each weight multiply there?",
        "b": SUM_OVER_THE_BATCH,
    }
    cases = zip("XWb", got, gradients(ag.tanh), gradients(lambda z: z), strict=True)
    for name, result, wanted, without_tanh in cases:
        what = f"the gradient of {name}"
        if name == "b":
            require(np.shape(result) != G.shape, SUM_OVER_THE_BATCH)
        result = numbers(result, wanted.shape, what)
        require(not close(result, without_tanh), f"You left the tanh out of {what}.")
        require(not close(len(X) * result, wanted), f"You average in {what}. Use the sum.")
        require(close(result, wanted), f"The values of {what} are wrong. {hints[name]}")


def lambert_rule(rule: Function) -> None:
    from scipy.special import lambertw

    def forward(x: Array) -> Array:
        return lambertw(x).real

    x = np.array([0.3, 1.7, 6.0])
    once, twice = (numbers(call(rule, np.full(3, g), forward(x), x), (3,)) for g in (1.0, 2.0))
    require(close(twice, 2 * once), "The result must be proportional to the upstream gradient g.")
    slope = finite_differences(lambda v: forward(v).sum(), x)
    require(not close(once, 1 / slope), "That is dx/dy, and the rule needs dy/dx.")
    require(
        close(once, slope),
        f"At x = {x} your slopes are {once.round(4)}, and finite differences give "
        f"{slope.round(4)}.",
    )
    try:
        ag.gradcheck(ag.primitive("lambert", forward, rule), x, order=2)
    except (ag.GradcheckError, TypeError) as error:
        raise Wrong(
            "The first derivative is right, but not the second. Build the rule from operators "
            "and ag's functions alone, so that it can be differentiated."
        ) from error


def log_cosh(f: Function) -> None:
    for z in 0.5, -2.0, 0.0, 1000.0, -1000.0:
        value = numbers(call(f, np.float64(z)), name=f"the value at z = {z:g}")
        wanted = np.log(np.cosh(z)) if abs(z) < 100 else abs(z) - np.log(2)
        require(close(value, wanted), f"At z = {z:g} you give {value:.7g}, not {wanted:.7g}.")
        slope = numbers(ag.grad(f)(z), name=f"the derivative at z = {z:g}")
        require(
            close(slope, np.tanh(z)),
            f"At z = {z:g} the value is right, but the derivative is {slope:.4g}, not "
            f"{np.tanh(z):.4g}.",
        )


def hessian_times(answer: Function) -> None:
    def f(w: Array) -> Array:
        return ag.sin(w[0] * w[1]) + w[1] * w[2] ** 3

    w, v = np.array([0.5, 1.2, -0.7]), np.array([1.0, -2.0, 0.5])
    got = numbers(call(answer, f, w, v), (3,))
    require(
        got.any(), "You give zeros. Take the inner gradient at the variable of the outer function."
    )
    require(
        close(got, ag.hvp(f, w, v)),
        "That is not how the gradient changes when w moves along v. Which single number do you "
        "differentiate the second time?",
    )


def line_search(answer: Function) -> None:
    for scale in 1000.0, 0.001:

        def valley(w: Array, scale: float = scale) -> Array:
            return scale * (w[0] ** 2 + 4 * w[1] ** 2)

        path = numbers(call(answer, valley, np.array([3.0, 1.0]), 40), (41, 2), "the path")
        require(close(path[0], [3, 1]), "The path must begin with the start. Is each point a copy?")
        heights, case = valley(path.T), f"On a valley {scale:g} times the usual depth"
        require((np.diff(heights) <= 0).all(), f"{case}, the loss rises. Halve as often as needed.")
        require(
            heights[-1] < 1e-6 * heights[0],
            f"{case}, 40 steps end far from the minimum. Can your step size grow?",
        )
        for here, there in pairwise(path[:15]):
            slope = ag.grad(valley)(here)
            require(
                close(np.linalg.norm(there - here) * slope / np.linalg.norm(slope), here - there),
                "Each step must go against the gradient at the point where the step starts.",
            )
            require(
                valley(here) - valley(there) >= 0.499 * slope @ (here - there),
                f"{case}, you accept a step that lowers f by less than half of η‖∇f‖².",
            )


def network_backward(answer: Function) -> None:
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(6, 3)), rng.normal(size=(6, 2))
    for sizes in [3, 2], [3, 4, 4, 2]:
        model = nn.MLP(sizes, "tanh", dtype="float64")
        model.load_state_dict({k: rng.normal(size=v.shape) for k, v in model.state_dict().items()})
        nn.mse(model(X), Y).backward()
        layers = list(model[::2])
        got = list(call(answer, [(each.weight.data, each.bias.data) for each in layers], X, Y))
        require(len(got) == len(layers), f"Give one pair per layer: {len(layers)}, not {len(got)}.")
        require(
            np.shape(several(got[-1], 2)[0]) != (4, 3),
            "Your list is reversed. Put the first layer first.",
        )
        for i in reversed(range(len(layers))):
            for result, name in zip(several(got[i], 2), ["weight", "bias"], strict=True):
                what = f"the {name} gradient of layer {i + 1} of {len(layers)}"
                wanted = getattr(layers[i], name).grad
                if name == "bias":
                    require(np.shape(result) != (len(X), *wanted.shape), SUM_OVER_THE_BATCH)
                ratios = numbers(result, wanted.shape, what) / wanted
                require(
                    close(ratios, 1) or not close(ratios, ratios.flat[0]),
                    f"You give {ratios.flat[0]:.3g} times {what}. Check the loss's derivative.",
                )
                if name == "bias":  # the weight gradient of this layer was right
                    advice = SUM_OVER_THE_BATCH
                elif i == len(layers) - 1:
                    advice = "The last layer has no tanh."
                else:
                    advice = "The next layer is right. Go back through its weights and the tanh."
                require(close(ratios, 1), f"Something is wrong with {what}. {advice}")


def dual_numbers(dual: type[Any], sin: Function, derivative: Function) -> None:
    if not hasattr(dual, "__add__") and not hasattr(dual, "__mul__"):
        raise NotImplementedError
    cases: list[tuple[str, Function, Function]] = [
        ("a + b", operator.add, operator.add),
        ("a - b", operator.sub, operator.sub),
        ("a * b", operator.mul, operator.mul),
        ("a / b", operator.truediv, operator.truediv),
        ("sin(a)", lambda a, b: sin(a), lambda a, b: ag.sin(a)),
    ]
    for text, students, plain in cases:
        result = result_of(students, dual(1.3, 0.7), dual(-0.4, 2.0))
        require(isinstance(result, dual), f"{text} must give a Dual.")
        value, tangent = ag.jvp(plain, (1.3, -0.4), (0.7, 2.0))
        require(close(result.value, value), f"The value of {text} is wrong.")
        require(
            close(result.tangent, tangent),
            f"The tangent of {text} is wrong. Each input adds tangent × local derivative.",
        )
    got = numbers(result_of(derivative, lambda x: x * x * x, 2.0), name="the derivative")
    require(close(got, 12), f"For x³ at 2 you give {got:g}. What is the tangent of x itself?")


CHECKS: dict[str, Callable[..., None]] = {
    "4.1": speed_limit,
    "4.2": better_trap,
    "4.3": newton_step,
    "4.4": line_search,
    "5.1": be_the_engine,
    "5.2": layer_backward,
    "5.3": network_backward,
    "6.1": lambert_rule,
    "6.2": log_cosh,
    "6.3": hessian_times,
    "6.4": dual_numbers,
}
