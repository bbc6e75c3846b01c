"""Face recognition with subspace methods."""

from typing import TYPE_CHECKING

from subface import errors as errors
from subface import lazy

if TYPE_CHECKING:
    from subface.api.clustering import Clustering as Clustering
    from subface.api.clustering import GroupedFace as GroupedFace
    from subface.api.clustering import cluster as cluster
    from subface.api.commands import attendance as attendance
    from subface.api.commands import find as find
    from subface.api.commands import groups as groups
    from subface.api.commands import ignore as ignore
    from subface.api.commands import name as name
    from subface.api.commands import reject as reject
    from subface.api.commands import scan as scan
    from subface.api.commands import tag as tag
    from subface.api.commands import undo as undo
    from subface.api.commands import unscan as unscan
    from subface.api.demonstration import Demo as Demo
    from subface.api.demonstration import demo as demo
    from subface.api.gallery import Gallery as Gallery
    from subface.api.library import Library as Library
    from subface.api.training import train as train
    from subface.errors import *  # noqa: F403
    from subface.estimators import *  # noqa: F403
    from subface.estimators.saving import load as load
    from subface.estimators.saving import save as save
    from subface.evaluation import *  # noqa: F403
    from subface.faces.face import Face as Face
    from subface.faces.results import *  # noqa: F403
    from subface.library.results import *  # noqa: F403
    from subface.library.searching import PhotoQuery as PhotoQuery
    from subface.people.appearances import Appearance as Appearance
    from subface.recognizer import Recognizer as Recognizer
    from subface.recognizer import compare as compare
    from subface.server import serve as serve
    from subface.watching.attendance import Attendance as Attendance
    from subface.watching.attendance import Attendee as Attendee
    from subface.watching.attendance import UnknownFace as UnknownFace
    from subface.watching.days import AttendeeDay as AttendeeDay
    from subface.watching.days import AttendeeDays as AttendeeDays
    from subface.watching.visits import Event as Event
    from subface.watching.watch import Watch as Watch

__version__ = "0.3.0"

_EXPORTS = {
    "errors": (
        "SubfaceError InputError PhotoError NoFaceError GalleryError NotEnoughDataError "
        "DataFileError MissingExtraError NotEnrolledError NameTakenError ReadOnlyError "
        "PersonChangedError NotIndexedError UndoError"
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
        " Change Erasure Suspect"
    ),
    "estimators.saving": "save load",
    "api.gallery": "Gallery",
    "people.appearances": "Appearance",
    "watching.attendance": "Attendance Attendee UnknownFace",
    "api.demonstration": "demo Demo",
    "watching.days": "AttendeeDay AttendeeDays",
    "watching.visits": "Event",
    "watching.watch": "Watch",
    "api.library": "Library",
    "api.clustering": "cluster Clustering GroupedFace",
    "api.commands": "scan groups name find tag reject ignore unscan undo attendance",
    "library.results": (
        "Scan Group Naming FoundPhoto Tagging Summary GroupPreview PersonPreview IndexedFace "
        "PhotoMatch Suggestion Found Original PhotoPage SkippedFile"
    ),
    "library.searching": "PhotoQuery",
    "recognizer": "Recognizer compare",
    "server": "serve",
    "api.training": "train",
}

if not TYPE_CHECKING:
    __all__, __getattr__ = lazy.lazy_names(__name__, _EXPORTS)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
