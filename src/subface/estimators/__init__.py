"""scikit-learn estimators over the subspace engine.

They load on first use, since the default method needs the Gabor jets and not scikit-learn.
"""

from typing import TYPE_CHECKING

from subface.lazy import lazy_names

if TYPE_CHECKING:
    from subface.estimators.eigenfaces import Eigenfaces as Eigenfaces
    from subface.estimators.elastic_graph import ElasticGraph as ElasticGraph
    from subface.estimators.ica import ICA as ICA
    from subface.estimators.kernel_lda import KernelLDA as KernelLDA
    from subface.estimators.kernel_lda import KernelTwoDLDA as KernelTwoDLDA
    from subface.estimators.kernel_pca import KernelPCA as KernelPCA
    from subface.estimators.kernel_pca import KernelTwoDPCA as KernelTwoDPCA
    from subface.estimators.lda import LDA as LDA
    from subface.estimators.lda import TwoDLDA as TwoDLDA
    from subface.estimators.pca import PCA as PCA
    from subface.estimators.pca import TwoDPCA as TwoDPCA
    from subface.estimators.two_directional import TwoDirectionalPCA as TwoDirectionalPCA

_EXPORTS = {
    "eigenfaces": "Eigenfaces",
    "elastic_graph": "ElasticGraph",
    "ica": "ICA",
    "kernel_lda": "KernelLDA KernelTwoDLDA",
    "kernel_pca": "KernelPCA KernelTwoDPCA",
    "lda": "LDA TwoDLDA",
    "pca": "PCA TwoDPCA",
    "two_directional": "TwoDirectionalPCA",
}
NAMES, _load = lazy_names(__name__, _EXPORTS)

if not TYPE_CHECKING:
    __all__, __getattr__ = NAMES, _load
