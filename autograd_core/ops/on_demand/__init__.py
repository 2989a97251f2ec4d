"""More of NumPy's functions, all compositions. They load when the first of them is used.

So do the rarer ops: once this is imported, the registry is complete.
"""

from ...pickle_names import redirect as _redirect
from .. import bessel as bessel
from .. import cumulative as cumulative
from .. import factors as factors
from .. import matrix_functions as matrix_functions
from ..documenting import document as _document
from .assembling import *  # noqa: F403
from .entrywise import *  # noqa: F403
from .ignoring_nan import *  # noqa: F403
from .numerical import *  # noqa: F403
from .polynomials import *  # noqa: F403
from .products import *  # noqa: F403
from .statistics import *  # noqa: F403

# isort: split
from . import assembling, entrywise, ignoring_nan, numerical, polynomials, products, statistics

FUNCTIONS = {
    name: getattr(module, name)
    for module in (
        assembling,
        entrywise,
        ignoring_nan,
        numerical,
        polynomials,
        products,
        statistics,
    )
    for name in module.__all__
}
_document(FUNCTIONS.values())
_redirect([statistics.__name__], ignoring_nan.__name__)  # where old pickles look for nansum
