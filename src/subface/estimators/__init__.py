"""scikit-learn estimators over the subspace engine."""

from subface.estimators.eigenfaces import Eigenfaces
from subface.estimators.elastic_graph import ElasticGraph
from subface.estimators.ica import ICA
from subface.estimators.kernel_lda import KernelLDA, KernelTwoDLDA
from subface.estimators.kernel_pca import KernelPCA, KernelTwoDPCA
from subface.estimators.lda import LDA, TwoDLDA
from subface.estimators.pca import PCA, TwoDPCA
from subface.estimators.two_directional import TwoDirectionalPCA

__all__ = [
    "ICA",
    "LDA",
    "PCA",
    "Eigenfaces",
    "ElasticGraph",
    "KernelLDA",
    "KernelPCA",
    "KernelTwoDLDA",
    "KernelTwoDPCA",
    "TwoDLDA",
    "TwoDPCA",
    "TwoDirectionalPCA",
]
