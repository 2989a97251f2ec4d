"""What people bring from other libraries works, or is answered with our spelling."""

import numpy as np
import pytest
import scipy.linalg
from scipy import sparse, special, stats

import autograd_core as ag
from tests.autograd_core.helpers import assert_does_everything, assert_same, numbers

X = numbers(3, 3)
DENSE = np.array([[1.0, 0, 2], [0, 0, -3]])


@pytest.mark.parametrize(
    ("f", "error", "message"),
    [
        (lambda t: t.sum(dim=0), TypeError, "axis="),
        (lambda t: t.mean(0, keepdim=True), TypeError, "keepdims="),
        (lambda t: ag.softmax(t, dim=1), TypeError, "axis="),
        (lambda t: ag.stack([t, t], dim=1), TypeError, "axis="),
        (lambda t: t.view(-1), AttributeError, "reshape"),
        (lambda t: t.unsqueeze(0), AttributeError, "expand_dims"),
        (lambda t: t.flatten(1), TypeError, r"reshape\(len\(t\), -1\)"),
        (lambda t: t.retain_grad(), AttributeError, "keeps its gradient"),
        (lambda t: t[None].transpose(-2, -1), ValueError, r"swapaxes\(-2, -1\)"),
        (lambda t: ag.tensor([1.0]), AttributeError, r"ag\.Tensor"),
        (lambda t: ag.cat([t, t]), AttributeError, "concatenate"),
        (lambda t: ag.Value(1.0, label="a"), TypeError, "name="),
        (lambda t: setattr(ag.Value(1.0), "label", "a"), AttributeError, r"\.name"),
        (lambda t: t @ DENSE, ValueError, r"\(3, 3\) and \(2, 3\)"),
        (lambda t: t @ sparse.csr_array(DENSE), ValueError, r"\(3, 3\) and \(2, 3\)"),
        (lambda t: t * sparse.eye(3), TypeError, "toarray"),
        (lambda t: sparse.eye(3) * t, TypeError, "toarray"),
        (lambda t: np.array([t[0, 0], t[0, 1]]), ag.LostGradientError, r"ag\.array"),
        (lambda t: np.array([ag.Value(1.0), 2.0]), ag.LostGradientError, r"ag\.array"),
        (stats.norm.logpdf, ag.LostGradientError, r"autograd_core\.scipy\.stats\.norm\.logpdf"),
        (stats.t(3).sf, ag.LostGradientError, r"autograd_core\.scipy\.stats\.t\.sf"),
        (stats.multivariate_normal.pdf, ag.LostGradientError, r"core.*multivariate_normal\.pdf"),
        (special.logsumexp, ag.LostGradientError, r"autograd_core\.scipy\.special\.logsumexp"),
        (scipy.linalg.expm, ag.LostGradientError, r"autograd_core\.scipy\.linalg\.expm"),
        (scipy.linalg.cho_factor, ag.LostGradientError, r"core\.scipy\.linalg\.cho_factor"),
        (stats.gumbel_r.pdf, ag.LostGradientError, r"scipy\.stats\.gumbel_r\.pdf has no"),
    ],
)
def test_the_error_gives_our_spelling(f, error, message):
    with pytest.raises(error, match=message):
        f(ag.Tensor(X, requires_grad=True))


def test_torchs_transpose_keeps_numpys_meaning_and_says_so():
    with pytest.warns(UserWarning, match="swapaxes") as caught:
        assert_same(ag.Tensor(X).transpose(-2, -1), X)
    assert caught[0].filename == __file__
    assert_same(ag.Tensor(X).transpose(1, 0), X.T)


@pytest.mark.parametrize("owner", [ag.Tensor, ag.Value, ag.Tensor(X)])
def test_dir_lists_only_names_that_work(owner):
    names = [name for name in dir(owner) if not name.startswith("_")]
    assert "sin" in names and "view" not in names and not hasattr(owner, "view")
    assert [name for name in names if not hasattr(owner, name)] == []


@pytest.mark.parametrize(
    "name",
    [
        *("abs", "sign", "square", "sin", "cos", "tan", "arcsin", "arccos", "arctan"),
        *("sinh", "cosh", "log1p", "log2", "log10", "expm1", "floor", "ceil"),
    ],
)
def test_a_function_of_each_entry_is_also_a_method(name):
    x = np.array([0.25, 0.5]) * (1 if name in ("log2", "log10") else np.array([1, -1]))
    assert_same(getattr(ag.Tensor(x), name)(), getattr(np, name)(x))
    assert getattr(ag.Value(x[1]), name)().data == pytest.approx(getattr(np, name)(x[1]))


def test_the_other_methods_from_torch():
    t = ag.Tensor(X)
    assert_same(t.pow(3), X**3)
    assert_same(t.erf(), special.erf(X))
    assert_same(t.softmax(0), special.softmax(X, 0))
    assert_same(t.log_softmax(-1), special.log_softmax(X, -1))
    assert_same(t.logsumexp(1), special.logsumexp(X, 1))


def test_the_names_stay_free_for_a_subclass():
    class Labelled(ag.Value):
        pass

    value = Labelled(1.0)
    value.label = "a"
    assert value.label == "a"
    assert not hasattr(value, "view") and "view" not in dir(value)


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.coo_array, sparse.dia_array])
def test_a_sparse_matrix_goes_on_either_side(kind):
    def products(m):
        return lambda x: (
            *(ag.matmul(m, y) for y in (x, x[0], x[None])),
            *(y @ m.T for y in (x, x[0], x[None])),
        )

    assert_does_everything(products(kind(DENSE)), products(DENSE), X)
    assert_same(ag.matmul(kind(DENSE), X), DENSE @ X)
    with pytest.raises(ag.LostGradientError, match=r"ag\.matmul\(sparse, t\)"):
        kind(DENSE) @ ag.Tensor(X, requires_grad=True)
