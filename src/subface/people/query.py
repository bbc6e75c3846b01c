"""What a caller asked `identify` to do."""

import os
from collections.abc import Callable
from dataclasses import dataclass

from subface.faces.decision import Decision
from subface.faces.face import Face
from subface.faces.results import Identification
from subface.faces.search import FaceSearch
from subface.parallel import Progress


@dataclass(frozen=True)
class Query:
    """The keywords of `Gallery.identify`. `only` has enrolled names, or is empty for everyone.

    `on_unknown` is given each result that has no name, with its face, and on any thread.
    """

    decision: Decision
    search: FaceSearch
    only: frozenset[str] = frozenset()
    annotate: str | os.PathLike[str] | None = None
    copy_to: str | os.PathLike[str] | None = None
    jobs: int | None = None
    progress: Progress | None = None
    on_unknown: Callable[[Identification, Face], None] | None = None
