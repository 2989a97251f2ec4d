"""The checks of notebooks 7 and 8: risk and likelihood."""

from collections.abc import Callable

import numpy as np

import autograd_core as ag
import nn

from ..verdicts import Array, Function, call, close, numbers, require, result_of, several


def folds(answer: Function) -> None:
    for n, k in (12, 3), (14, 4):
        splits, case = list(call(answer, n, k)), f"With n = {n} and k = {k}"
        require(len(splits) == k, f"{case}, you give {len(splits)} splits.")
        parts = []
        for split in splits:
            training, held_out = map(list, several(split, 2))
            require(not set(training) & set(held_out), f"{case}, you train on a held-out row.")
            require(
                sorted(training + held_out) == list(range(n)),
                f"{case}, a split does not use each of the rows 0 to {n - 1} once.",
            )
            parts.append(held_out)
        times = np.bincount(np.concatenate(parts).astype(int), minlength=n)
        row = abs(times - 1).argmax()
        require(times[row] == 1, f"{case}, row {row} is held out {times[row]} times, not once.")
        sizes = [len(part) for part in parts]
        require(np.ptp(sizes) <= 1, f"{case}, the parts have the uneven sizes {sizes}.")


def estimate_limit(answer: Function) -> None:
    rng = np.random.default_rng(0)
    for n, limit in (3, 10.0), (8, 2.0):
        samples = rng.uniform(0, limit, (4000, n))
        guesses = np.array([numbers(call(answer, sample)) for sample in samples])
        require(
            abs(guesses.mean() / limit - 1) < 0.02,
            f"On samples of {n} with θ = {limit:g}, your estimates average {guesses.mean():.3g}.",
        )
        require(
            guesses.std() < 1.2 * samples.max(axis=1).std() * limit / samples.max(axis=1).mean(),
            "That is unbiased, but its variance is too large. Start from the largest number.",
        )


def weight(answer: Function) -> None:
    x = np.linspace(0.05, 0.95, 10)
    weights = numbers(call(answer, x), x.shape)
    require((weights > 0).all(), "Every weight must be positive.")
    influence = weights * (0.5 + x)
    relative = influence / influence[0]
    require(
        close(relative, 1),
        "The influence of an input is its density times its weight, and it should be the same for "
        f"all inputs. But inputs near 0.95 have {relative[-1]:.3g} times the influence of those "
        f"near 0.05, and inputs near 0.45 have {relative[4]:.3g} times.",
    )


def selection(answer: Function) -> None:
    x, fits = np.arange(25.0), []  # an example's x is its row number, and its y is 0

    def fit(rows: Array, y: Array, setting: int) -> Function:
        used: tuple[int, set[float], set[float]] = (setting, set(rows), set())
        fits.append(used)

        def predict(new: Array) -> Array:  # setting 3 memorises its rows; setting 2 is the best
            used[2].update(new)
            return np.where(np.isin(new, rows), 3 - setting, [0, 5, 1, 4][setting] + new / 100)

        return predict

    best, score = several(result_of(answer, fit, [1, 2, 3], x, 0 * x, 5, 4), 2)
    test = set(x[-5:])
    require(not any(test & fitted for _, fitted, _ in fits), "You fit a model to the test rows.")
    require(
        not any(fitted & scored for _, fitted, scored in fits),
        "You score a model on rows that it was fitted to.",
    )
    tested = [each for each in fits if test & each[2]]
    require(len(tested) <= 1, "You score several models on the test rows. Score only the best one.")
    for setting in 1, 2, 3:
        held_out = [row for s, _, scored in fits if s == setting for row in scored - test]
        require(sorted(held_out) == list(x[:20]), "Each setting must hold each row out once.")
    require(best == 2, f"You choose {best}, which does not have the least held-out error.")
    require(
        tested, "The best validation score is too optimistic. Score that model on the test rows."
    )
    require(len(tested[0][1]) == 20, "Fit the best model again, to all rows except the test rows.")
    require(
        tested[0][0] == 2 and close(numbers(score), nn.mse(1 + x[-5:] / 100, np.zeros(5))),
        "The score must be the best model's mean squared error on the test rows.",
    )


def kl(answer: Function) -> None:
    q = np.array([0.2, 0.5, 0.3])
    for p in np.array([0.7, 0.2, 0.1]), np.array([0.6, 0.0, 0.4]):
        got = numbers(call(answer, p, q), name=f"the result for p = {p}")
        data, model = nn.Categorical(probs=p), nn.Categorical(probs=q)
        wanted, backwards = nn.kl_divergence(data, model), nn.kl_divergence(model, data)
        require(not close(got, backwards), "That is KL(q ‖ p). The order matters.")
        require(not close(got, wanted + data.entropy()), "That is the cross-entropy.")
        require(not close(got, wanted / np.log(2)), "That is in bits. Use the natural logarithm.")
        require(got >= 0, f"You give {got:.4g}, but a KL divergence is never negative.")
        require(
            close(got, wanted), f"For p = {p} and q = {q} you give {got:.4g}, not {wanted:.4g}."
        )


def waiting_loss(answer: Function) -> None:
    z, y = np.array([0.5, 1.5, -1.0, 0.2]), np.array([0.3, 0.1, 4.0, 2.0])
    got = numbers(call(answer, z, y))
    wanted = -np.mean(
        nn.Laplace(0.0, np.exp(-z)).log_prob(y) + np.log(2)
    )  # half of a Laplace density
    require(not close(got, -wanted), "That is the log-likelihood. A loss is lower when better.")
    require(not close(got, len(y) * wanted), "That is the sum over the examples, not the mean.")
    require(
        close(got, wanted),
        f"For z = {z} and y = {y} you give {got:.4g}, not {wanted:.4g}. Note that z is not λ.",
    )


def standard_error(answer: object) -> None:
    got, throws = numbers(answer, name="standard_error"), np.arange(100) < 30
    estimate = nn.maximum_likelihood(lambda q: nn.Bernoulli(probs=q).log_prob(throws), 0.5)
    wanted = float(estimate.stderr)
    require(not close(got, wanted**2, 0.02), "That is the variance of the estimate.")
    require(
        not close(got, wanted**-2, 0.02),
        "That is the curvature. A larger curvature means a smaller error.",
    )
    require(not close(got, 10 * wanted, 0.02), "That comes from the mean NLL. Use the sum.")
    require(
        close(got, wanted, 0.002),
        f"{got:.3g} is too {'large' if got > wanted else 'small'}. Both the heads and the tails "
        "add to the second derivative, which is taken at the minimum.",
    )


def changing_noise(answer: Function) -> None:
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 300)
    y = 1.5 * x - 0.5 + np.exp(0.9 * x - 0.6) * rng.normal(size=300)
    got = numbers(call(answer, x, y), (4,), "(a, b, c, d)")

    def log_likelihood(p: ag.Tensor) -> ag.Tensor:
        return nn.Gaussian(p[0] * x + p[1], ag.exp(p[2] * x + p[3])).log_prob(y)

    wanted = nn.maximum_likelihood(log_likelihood, np.zeros(4)).params
    require(got[3] < 0.5, "Your σ keeps growing. Which term of the NLL penalises a large σ?")
    require(
        abs(got[2:] - 2 * wanted[2:]).max() > 0.1, "Your c and d describe the variance, and not σ."
    )
    require(
        abs(got[3] - wanted[3] - np.log(2) / 2) > 0.05, "Your σ is √2 too large. Is a ½ missing?"
    )
    require(
        abs(got - wanted).max() < 0.01,
        f"You give {got.round(3)}, where the gradient is not 0 yet. Check the loss, and "
        "take more steps.",
    )


CHECKS: dict[str, Callable[..., None]] = {
    "7.1": folds,
    "7.2": estimate_limit,
    "7.3": weight,
    "7.4": selection,
    "8.1": kl,
    "8.2": waiting_loss,
    "8.3": standard_error,
    "8.4": changing_noise,
}
