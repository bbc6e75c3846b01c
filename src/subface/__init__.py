"""Face recognition with subspace methods.

Names load on first use: importing SciPy or scikit-learn costs more than naming a face.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from subface.errors import *  # noqa: F403
    from subface.estimators import *  # noqa: F403
    from subface.evaluation import evaluate as evaluate
    from subface.evaluation import reproduce as reproduce
    from subface.gallery import Gallery as Gallery
    from subface.gallery import compare as compare
    from subface.gallery.clustering import cluster as cluster
    from subface.gallery.demonstration import demo as demo
    from subface.server import serve as serve
    from subface.training import train as train

__version__ = "0.1.0"

_EXPORTS = {
    "errors": (
        "SubfaceError InputError PhotoError NoFaceError GalleryError NotEnoughDataError "
        "DataFileError MissingExtraError NotEnrolledError NameTakenError ReadOnlyError"
    ),
    "estimators": (
        "PCA KernelPCA TwoDPCA KernelTwoDPCA LDA KernelLDA TwoDLDA KernelTwoDLDA ICA "
        "ElasticGraph Eigenfaces save load"
    ),
    "evaluation": "evaluate reproduce",
    "gallery": "Gallery compare",
    "gallery.demonstration": "demo",
    "server": "serve",
    "gallery.clustering": "cluster",
    "training": "train",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'subface' has no attribute {name!r}")
        return getattr(import_module(f"subface.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
