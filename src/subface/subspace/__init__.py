"""One engine for the subspace methods: arrays in, arrays out, on NumPy alone.

SciPy is left out on purpose. It is slow to import, and its wheel has a second pool of BLAS threads
that competes with NumPy's when calls alternate.
"""

from subface.subspace.kernels import Kernel, KernelColumns, scaled_gamma
from subface.subspace.problem import Problem, Solution
from subface.subspace.projection import Projection
from subface.subspace.routes import SOLVERS, solve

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
