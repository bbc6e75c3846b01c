"""Face recognition with subspace methods.

Names load on first use: importing SciPy or scikit-learn costs more than naming a face.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from subface import errors as errors

if TYPE_CHECKING:
    from subface.errors import *  # noqa: F403
    from subface.estimators import *  # noqa: F403
    from subface.evaluation import *  # noqa: F403
    from subface.faces.face import Face as Face
    from subface.faces.results import *  # noqa: F403
    from subface.files.saved_estimators import load as load
    from subface.files.saved_estimators import save as save
    from subface.gallery import Gallery as Gallery
    from subface.gallery.appearances import Appearance as Appearance
    from subface.gallery.attendance import Attendance as Attendance
    from subface.gallery.attendance import Attendee as Attendee
    from subface.gallery.attendance import UnknownFace as UnknownFace
    from subface.gallery.demonstration import Demo as Demo
    from subface.gallery.demonstration import demo as demo
    from subface.gallery.watching import Watch as Watch
    from subface.library import Library as Library
    from subface.library.clustering import Clustering as Clustering
    from subface.library.clustering import GroupedFace as GroupedFace
    from subface.library.clustering import cluster as cluster
    from subface.library.commands import find as find
    from subface.library.commands import groups as groups
    from subface.library.commands import ignore as ignore
    from subface.library.commands import name as name
    from subface.library.commands import reject as reject
    from subface.library.commands import scan as scan
    from subface.library.commands import tag as tag
    from subface.library.commands import unscan as unscan
    from subface.library.results import *  # noqa: F403
    from subface.recognizer import Recognizer as Recognizer
    from subface.recognizer import compare as compare
    from subface.server import serve as serve
    from subface.training import train as train

__version__ = "0.2.0"

_EXPORTS = {
    "errors": (
        "SubfaceError InputError PhotoError NoFaceError GalleryError NotEnoughDataError "
        "DataFileError MissingExtraError NotEnrolledError NameTakenError ReadOnlyError "
        "PersonChangedError NotIndexedError"
    ),
    "estimators": (
        "PCA KernelPCA TwoDPCA KernelTwoDPCA LDA KernelLDA TwoDLDA KernelTwoDLDA ICA "
        "TwoDirectionalPCA ElasticGraph Eigenfaces"
    ),
    "evaluation": (
        "evaluate reproduce Result BestDimension Cell Difference OpenSet PairPrediction Prediction "
        "Times"
    ),
    "faces.face": "Face",
    "faces.results": (
        "Candidate Comparison Enrollment GalleryInfo Identification Person StoredFace Verification"
    ),
    "files.saved_estimators": "save load",
    "gallery": "Gallery",
    "gallery.appearances": "Appearance",
    "gallery.attendance": "Attendance Attendee UnknownFace",
    "gallery.demonstration": "demo Demo",
    "gallery.watching": "Watch",
    "library": "Library",
    "library.clustering": "cluster Clustering GroupedFace",
    "library.commands": "scan groups name find tag reject ignore unscan",
    "library.results": (
        "Scan Group Naming FoundPhoto Tagging Summary GroupPreview PersonPreview IndexedFace "
        "PhotoMatch Suggestion"
    ),
    "recognizer": "Recognizer compare",
    "server": "serve",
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
