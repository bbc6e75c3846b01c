"""One engine for the subspace methods: arrays in, arrays out, on NumPy alone.

SciPy is left out on purpose. It is slow to import, and its wheel has a second pool of BLAS threads
that competes with NumPy's when calls alternate. Other array libraries load only with their arrays.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from subface.subspace.kernels import Kernel, KernelColumns, scaled_gamma

if TYPE_CHECKING:
    from subface.subspace.problem import Problem
    from subface.subspace.projection import Projection
    from subface.subspace.routes import SOLVERS, solve
    from subface.subspace.solution import Solution
else:
    # Naming a face needs only the kernels, so the solvers load on first use.
    _HOMES = {
        "Problem": "problem",
        "Projection": "projection",
        "SOLVERS": "routes",
        "solve": "routes",
        "Solution": "solution",
    }

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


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
