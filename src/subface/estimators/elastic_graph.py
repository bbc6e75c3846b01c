"""Elastic bunch graph matching as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from subface.errors import InputError
from subface.estimators import inputs
from subface.estimators.gabor.graph import BunchGraph, JetField

# A smaller image is less than two of the finest waves across.
_SMALLEST_SIDE = 8


class ElasticGraph(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Gabor jets at landmarks that are fitted to each face (Wiskott and others, 1997).

    Images (n, h, w) should be roughly aligned faces, from forehead to chin. `fit` lays a graph on
    their mean and carries it to some of them, which make up the bunch.

    Parameters
    ----------
    n_models : int, default=32
        The most training faces in the bunch.
    stiffness : float, default=0.5
        The price of bending the graph, against the similarity of its jets.

    Attributes
    ----------
    nodes_ : array of shape (N, 2)
        The landmarks on the mean face, as (x, y).
    edges_ : array of shape (E, 2)
    bunch_ : array of shape (N, models, J)
        The jet of each model face at each node.
    image_shape_ : tuple of int

    References
    ----------
    Wiskott, Fellous, Krueger and von der Malsburg, "Face Recognition by Elastic Bunch Graph
    Matching", 1997.

    Examples
    --------
    >>> import numpy as np
    >>> from subface import ElasticGraph
    >>> faces = np.random.default_rng(0).random((3, 40, 32))
    >>> ElasticGraph().fit(faces).match(faces[:1]).shape
    (1, 45, 2)
    """

    image_shape_: tuple[int, int]

    def __init__(self, n_models: int = 32, *, stiffness: float = 0.5) -> None:
        self.n_models = n_models
        self.stiffness = stiffness

    def fit(self, X: Any, y: Any = None) -> Self:
        """Build the bunch graph. One image is enough."""
        self.__dict__.pop("bunch_", None)
        stiffness = inputs.checked_number("stiffness", self.stiffness, above=0)
        wanted = inputs.checked_count("n_models", self.n_models)
        images = np.asarray(inputs.checked_images(self, X, fitting=True))
        if min(self.image_shape_) < _SMALLEST_SIDE:
            raise InputError(
                f"ElasticGraph needs a stack (n, height, width) of at least {_SMALLEST_SIDE} "
                f"pixels a side, not {np.shape(X)}. Reshape or enlarge the images."
            )
        count = min(wanted or len(images), len(images))
        models = images[np.arange(count) * len(images) // count]
        graph = BunchGraph.from_faces(images.mean(axis=0, dtype=np.float64), models, stiffness)
        self.nodes_, self.edges_, self.bunch_ = graph.nodes, graph.edges, graph.jets
        return self

    def match(self, X: Any) -> NDArray[np.float64]:
        """Where the nodes lie on each image: (n, N, 2), as (x, y) in pixels."""
        graph, images = self._checked(X)
        return np.stack([graph.match(JetField(image)) for image in images])

    def transform(self, X: Any) -> NDArray[np.float64]:
        """The magnitudes of the matched jets, (n, N * J). A dot product is a graph similarity."""
        graph, images = self._checked(X)
        jets = [np.abs(field.at(graph.match(field))).ravel() for field in map(JetField, images)]
        features: NDArray[np.float64] = np.array(jets, np.float64) / np.sqrt(len(self.nodes_))
        return features

    def similarity(self, X: Any, Y: Any = None) -> NDArray[np.float64]:
        """The mean similarity of corresponding jets, 0 to 1, for each image of X and of Y."""
        features = self.transform(X)
        return features @ (features if Y is None else self.transform(Y)).T

    def _checked(self, X: Any) -> tuple[BunchGraph, NDArray[Any]]:
        check_is_fitted(self, "bunch_")
        images = np.asarray(inputs.checked_images(self, X, fitting=False))
        return BunchGraph(self.nodes_, self.bunch_, self.stiffness), images

    @property
    def _n_features_out(self) -> int:
        return len(self.nodes_) * int(self.bunch_.shape[2])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.input_tags.two_d_array = False
        return tags
