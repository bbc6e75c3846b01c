"""Face recognition with subspace methods.

Names load on first use: importing SciPy or scikit-learn costs more than naming a face.
"""

__version__ = "0.1.0"
