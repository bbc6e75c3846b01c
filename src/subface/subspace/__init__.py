"""One engine for the subspace methods: arrays in, arrays out, on NumPy alone.

SciPy is left out on purpose. It is slow to import, and its wheel has a second pool of BLAS threads
that competes with NumPy's when calls alternate. Other array libraries load only with their arrays.
"""

from typing import TYPE_CHECKING

from subface.lazy import lazy_names
from subface.subspace.extent import scaled_gamma
from subface.subspace.kernels import Kernel, KernelColumns

if TYPE_CHECKING:
    from subface.subspace.problem import Problem
    from subface.subspace.projection import Projection
    from subface.subspace.routes import SOLVERS, solve
    from subface.subspace.solution import Solution
else:
    # Naming a face needs only the kernels, so the solvers load on first use.
    _, __getattr__ = lazy_names(
        __name__,
        {
            "problem": "Problem",
            "projection": "Projection",
            "routes": "SOLVERS solve",
            "solution": "Solution",
        },
    )


__all__ = [
    "SOLVERS",
    "Kernel",
    "KernelColumns",
    "Problem",
    "Projection",
    "Solution",
    "scaled_gamma",
    "solve",
]
