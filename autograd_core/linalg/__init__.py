"""Linear algebra, with the names of `numpy.linalg`. Most functions take a stack of matrices too."""

from ..ops.documenting import document as _document
from ..ops.matrices import det, inv
from ..pickle_names import publish as _publish
from .decompositions import EighResult as EighResult
from .decompositions import QRResult as QRResult
from .decompositions import SVDResult as SVDResult
from .decompositions import cholesky, eigh, eigvalsh, qr, svd, svdvals
from .norms import cond, matrix_norm, norm, vector_norm
from .solving import SlogdetResult as SlogdetResult
from .solving import lstsq, matrix_power, matrix_rank, multi_dot, pinv, slogdet, solve

__all__ = [
    "cholesky", "cond", "det", "eigh", "eigvalsh", "inv", "lstsq", "matrix_norm", "matrix_power",
    "matrix_rank", "multi_dot", "norm", "pinv", "qr", "slogdet", "solve", "svd", "svdvals",
    "vector_norm",
]  # fmt: skip
_document(globals()[name] for name in __all__)
_publish(__name__)
