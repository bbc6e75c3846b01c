"""The subspace layer that `subface train --network` fits on top of a network."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from subface.errors import DataFileError
from subface.files.model_files import ModelFile, read_model, write_model
from subface.matching.cohort import Cohort, Ordinary, Signs
from subface.matching.vectors import Floats, unit
from subface.matching.whitening import Whitening
from subface.methods.sface.downloads import SFACE, NetworkFile
from subface.methods.sface.embed import Embedder, Embeddings, Signature

METHOD = "sface"
SHIPPED = Path(__file__).with_name("sface_model.npz")


@dataclass(frozen=True)
class NetworkModel:
    """The learned parts, how to call the network, and a card that names it and the photos."""

    whitening: Whitening
    cohort: Cohort
    signature: Signature
    card: dict[str, Any]

    def save(self, path: str | os.PathLike[str]) -> dict[str, Any]:
        """Write the file, and return its card."""
        parts = {"whitening": self.whitening, "cohort": self.cohort, "signature": self.signature}
        return write_model(path, METHOD, parts, self.card)

    def embedder(self, model: Path) -> Embedder:
        """The network that the layer was fitted to: beside the `model` file, or where it was."""
        wanted = self.card["network"]
        if wanted["sha256"] == SFACE.sha256:
            return Embedder.sface()
        for path in (model.with_name(Path(wanted["path"]).name), Path(wanted["path"])):
            if path.is_file() and (file := NetworkFile.at(path)).sha256 == wanted["sha256"]:
                return Embedder(file, self.signature)
        raise DataFileError(
            f"{model} was trained for the network {wanted['path']}, which is missing or has "
            "changed. Put that file beside the model, or train the model again."
        )


def network_card(file: NetworkFile) -> dict[str, str]:
    """What a card says of a network. The published one is found by its name alone."""
    path = SFACE.name if file.sha256 == SFACE.sha256 else str(file.path)
    return {"path": path, "sha256": file.sha256}


def measure(whitening: Whitening, embeddings: Embeddings) -> tuple[Floats, Floats]:
    """See `TrainedMethod.measure`. A network's vector is shorter for a poorer face."""
    # The detector's confidence crowds towards 1, so its distance from there is what tells.
    cues = np.log(np.column_stack([embeddings.lengths + 1e-9, 1.01 - embeddings.confidences]))
    return whitening.apply(unit(embeddings.vectors)), cues


def load_model(path: Path) -> NetworkModel:
    return read_model(path, METHOD, _assemble)


def _assemble(file: ModelFile) -> NetworkModel:
    parts = file.parts([Whitening, Cohort, Signs, Ordinary, Signature])
    return NetworkModel(**parts, card=file.card)
