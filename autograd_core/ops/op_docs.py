"""The documentation of the public ops, which are objects and so cannot have docstrings.

Each paragraph has a signature and a summary, then the parameters that documenting.py does not
describe, then an example. A name that ends in `=` is passed by keyword.

add(a, b): `a + b`, for each entry.
>>> ag.add([1, 2], 10)
array([11, 12])

subtract(a, b): `a - b`, for each entry.
>>> ag.subtract([1, 2], 10)
array([-9, -8])

multiply(a, b): `a * b`, for each entry.
>>> ag.multiply([1, 2], 10)
array([10, 20])

divide(a, b): `a / b`, for each entry.
>>> ag.divide([1, 2], 4)
array([0.25, 0.5 ])

power(a, b): `a ** b`, for each entry.
>>> ag.power([2, 3], 2)
array([4, 9])

negative(x): `-x`, for each entry.
>>> ag.negative([1, -2])
array([-1,  2])

floor_divide(a, b): `a // b`, for each entry. Its derivative is 0.
>>> ag.floor_divide([7, -7], 2)
array([ 3, -4])

mod(a, b): `a % b` for each entry: the remainder, with the sign of b.
>>> ag.mod([7, -7], 3)
array([1, 2])

square(x): The square of each entry.
>>> ag.square([2, -3])
array([4, 9])

sqrt(x): The square root of each entry.
>>> ag.sqrt([4.0, 9.0])
array([2., 3.])

cbrt(x): The cube root of each entry.
>>> ag.cbrt([8.0, -27.0])
array([ 2., -3.])

exp(x): The exponential function of each entry.
>>> ag.exp([0.0, 1.0])
array([1.        , 2.71828183])

exp2(x): `2 ** x`, for each entry.
>>> ag.exp2([0.0, 3.0])
array([1., 8.])

expm1(x): `exp(x) - 1` for each entry, accurate also for x near 0.
>>> ag.expm1([1e-20])
array([1.e-20])

log(x): The natural logarithm of each entry.
>>> ag.log([1.0, np.e])
array([0., 1.])

log2(x): The base-2 logarithm of each entry.
>>> ag.log2([1.0, 8.0])
array([0., 3.])

log10(x): The base-10 logarithm of each entry.
>>> ag.log10([1.0, 100.0])
array([0., 2.])

log1p(x): `log(1 + x)` for each entry, accurate also for x near 0.
>>> ag.log1p([1e-20])
array([1.e-20])

logaddexp(a, b): `log(exp(a) + exp(b))` for each entry, computed without overflow.
>>> ag.logaddexp([1000.0], [1000.0])
array([1000.69314718])

sin(x): The sine of each entry, which is an angle in radians.
>>> ag.sin([0.0, np.pi / 2])
array([0., 1.])

cos(x): The cosine of each entry, which is an angle in radians.
>>> ag.cos([0.0, np.pi])
array([ 1., -1.])

tan(x): The tangent of each entry, which is an angle in radians.
>>> ag.tan([0.0, np.pi / 4])
array([0., 1.])

arcsin(x): The inverse sine of each entry, in radians from −π/2 to π/2.
>>> ag.arcsin([0.0, 1.0]) / np.pi
array([0. , 0.5])

arccos(x): The inverse cosine of each entry, in radians from 0 to π.
>>> ag.arccos([0.0, 1.0]) / np.pi
array([0.5, 0. ])

arctan(x): The inverse tangent of each entry, in radians from −π/2 to π/2.
>>> ag.arctan([0.0, 1.0]) / np.pi
array([0.  , 0.25])

arctan2(a, b): The angle of the point with x = b and y = a, in radians from −π to π.
>>> ag.arctan2([1.0, -1.0], 0.0) / np.pi
array([ 0.5, -0.5])

hypot(a, b): `sqrt(a**2 + b**2)` for each entry, without overflow. Its gradient at 0 is 0.
>>> ag.hypot([3.0], [4.0])
array([5.])

sinh(x): The hyperbolic sine of each entry.
>>> ag.sinh([0.0, np.log(2)])
array([0.  , 0.75])

cosh(x): The hyperbolic cosine of each entry.
>>> ag.cosh([0.0, np.log(2)])
array([1.  , 1.25])

tanh(x): The hyperbolic tangent of each entry, which lies between −1 and 1.
>>> ag.tanh([0.0, np.log(2)])
array([0. , 0.6])

arcsinh(x): The inverse hyperbolic sine of each entry.
>>> ag.arcsinh(np.sinh([0.0, 2.0]))
array([0., 2.])

arccosh(x): The inverse hyperbolic cosine of each entry, for x from 1 up.
>>> ag.arccosh(np.cosh([1.0, 2.0]))
array([1., 2.])

arctanh(x): The inverse hyperbolic tangent of each entry, for x between −1 and 1.
>>> ag.arctanh(np.tanh([0.0, 2.0]))
array([0., 2.])

relu(x): `max(x, 0)`, for each entry. Its derivative at 0 is 0.
>>> ag.relu([-1.0, 2.0])
array([0., 2.])

sigmoid(x): `1 / (1 + exp(-x))` for each entry, which lies between 0 and 1.
>>> ag.sigmoid([0.0, np.log(3)])
array([0.5 , 0.75])

log_sigmoid(x): `log(sigmoid(x))` for each entry, accurate also where the sigmoid underflows.
>>> ag.log_sigmoid([-100.0])
array([-100.])

softplus(x): `log(1 + exp(x))` for each entry: a smooth ReLU.
>>> ag.softplus([0.0, 100.0])
array([  0.69314718, 100.        ])

abs(x): The absolute value of each entry. Its derivative at 0 is 0.
>>> ag.abs([-1, 2])
array([1, 2])

sign(x): −1, 0 or 1, by the sign of each entry. Its derivative is 0.
>>> ag.sign([-3, 0, 2])
array([-1,  0,  1])

floor(x): Round each entry down. Its derivative is 0.
>>> ag.floor([-1.5, 1.5])
array([-2.,  1.])

ceil(x): Round each entry up. Its derivative is 0.
>>> ag.ceil([-1.5, 1.5])
array([-1.,  2.])

rint(x): Round each entry to the nearest whole number, a half to the even one. Its derivative is 0.
>>> ag.rint([0.5, 1.5, 2.6])
array([0., 2., 3.])

maximum(a, b): The larger of a and b, for each entry. In a tie, each gets half the gradient.
>>> ag.maximum([1, 5], 3)
array([3, 5])

minimum(a, b): The smaller of a and b, for each entry. In a tie, each gets half the gradient.
>>> ag.minimum([1, 5], 3)
array([1, 3])

equal(a, b): `a == b`, for each entry.
>>> ag.equal([1, 2], 2)
array([False,  True])

not_equal(a, b): `a != b`, for each entry.
>>> ag.not_equal([1, 2], 2)
array([ True, False])

less(a, b): `a < b`, for each entry.
>>> ag.less([1, 2], 2)
array([ True, False])

less_equal(a, b): `a <= b`, for each entry.
>>> ag.less_equal([2, 3], 2)
array([ True, False])

greater(a, b): `a > b`, for each entry.
>>> ag.greater([2, 3], 2)
array([False,  True])

greater_equal(a, b): `a >= b`, for each entry.
>>> ag.greater_equal([1, 2], 2)
array([False,  True])

logical_and(a, b): Whether both a and b are true, for each entry.
>>> ag.logical_and([True, False], True)
array([ True, False])

logical_or(a, b): Whether a or b or both are true, for each entry.
>>> ag.logical_or([True, False], False)
array([ True, False])

logical_not(x): Whether each entry is false.
>>> ag.logical_not([True, False])
array([False,  True])

isfinite(x): Whether each entry is neither NaN nor infinite.
>>> ag.isfinite([1.0, np.inf, np.nan])
array([ True, False, False])

isinf(x): Whether each entry is inf or −inf.
>>> ag.isinf([1.0, np.inf, np.nan])
array([False,  True, False])

isnan(x): Whether each entry is NaN.
>>> ag.isnan([1.0, np.inf, np.nan])
array([False, False,  True])

where(condition, a, b): For each entry, a where the condition is true, and otherwise b.
condition : array of bool
    It broadcasts with a and b.
a, b : arrays
    The two choices. An entry that is not chosen adds nothing to the gradient, even if it is NaN.
>>> ag.where([True, False], [1, 2], 0)
array([1, 0])

erf(x): The error function of each entry.
>>> ag.erf([0.0, np.inf])
array([0., 1.])

erfc(x): `1 - erf(x)` for each entry, accurate also for large x.
>>> ag.erfc([0.0, np.inf])
array([1., 0.])

log_ndtr(x): The logarithm of the standard normal distribution function, for each entry.
>>> np.exp(ag.log_ndtr([0.0]))
array([0.5])

gammaln(x): The logarithm of the absolute value of the gamma function, for each entry.
>>> np.exp(ag.gammaln([4.0, 5.0]))
array([ 6., 24.])

digamma(x): The derivative of `gammaln`, for each entry.
>>> ag.digamma([1.0])
array([-0.57721566])

xlogy(a, b): `a * log(b)` for each entry, and 0 where a is 0, even if b is 0.
>>> ag.xlogy([0.0, 2.0], [0.0, np.e])
array([0., 2.])

i0(x): The modified Bessel function of the first kind and order 0, for each entry.
>>> ag.i0([0.0])
array([1.])

det(a): The determinant of each matrix. Its derivatives are also right for singular matrices.
a : array of shape (..., n, n)
    The matrices. The result has shape (...).
>>> ag.linalg.det(np.array([[[2.0, 1.0], [0.0, 3.0]]]))
array([6.])

inv(a): The inverse of each matrix. A singular matrix raises `LinAlgError`.
a : array of shape (..., n, n)
    The matrices. The result has the same shape.
>>> ag.linalg.inv(np.diag([2.0, 4.0])).diagonal()
array([0.5 , 0.25])

keep(x, mask): x where the mask is true, and 0 elsewhere, even where x is NaN.
mask : array of bool that broadcasts with x
    The entries to keep.
>>> ag.extend.keep([1.0, np.nan], [True, False])
array([1., 0.])

sidestep(x, singular): x with some entries replaced by 1, to avoid 0 × inf or 0 / 0 in a rule.
singular : array of bool that broadcasts with x
    The entries to replace.
>>> ag.extend.sidestep([0.0, 4.0], [True, False])
array([1., 4.])

require(holds, values, message=): Return True if every entry holds, or else raise `ValueError`.
holds : array of bool
    The condition. It is also checked in compiled code.
values : array that broadcasts to the shape of `holds`
    What the message reports.
message : str
    The error's text. `{}` in it becomes the first value that fails.
>>> ag.extend.require(2.0 > 0, 2.0, message="expected a positive scale, got {}.")
True

matmul_t(x, w): `x @ w.T`, the product in a linear layer.
x, w : arrays of shape (..., inputs) and (outputs, inputs)
    The data and the weights. The result has shape (..., outputs).
>>> ag.extend.matmul_t(np.ones((5, 3)), np.ones((2, 3))).shape
(5, 2)

pick(x, labels): From each row of x, the entry at that row's label.
x : array of shape (..., classes)
    The rows.
labels : array of int, of shape (...)
    Numbers from 0 to classes − 1. The result has this shape.
>>> ag.extend.pick([[1, 2], [3, 4]], [1, 0])
array([2, 3])

place(x, labels, classes=): Rows of zeros, with each entry of x put at its label.
x, labels : arrays of shape (...)
    The values, and their integer positions from 0 to classes − 1.
classes : int
    The length of a row. The result has shape (..., classes).
>>> ag.extend.place([5], [1], classes=3)
array([[0, 5, 0]])

uniform(key, shape=): Uniform float32 draws from [0, 1). The same key gives the same draws.
key : int64, or array of int64
    The axes of an array of keys come first in the result.
shape : tuple of int
    The shape of the draws for each key.
>>> ag.extend.uniform(np.int64(7), shape=(2, 3)).shape
(2, 3)
"""
