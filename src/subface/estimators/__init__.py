"""scikit-learn estimators over the subspace engine."""

from subface.estimators.eigenfaces import Eigenfaces
from subface.estimators.elastic_graph import ElasticGraph
from subface.estimators.ica import ICA
from subface.estimators.lda import LDA, KernelLDA, KernelTwoDLDA, TwoDLDA
from subface.estimators.pca import PCA, KernelPCA, KernelTwoDPCA, TwoDPCA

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
]
