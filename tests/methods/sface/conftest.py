from dataclasses import replace

import pytest
import toy_networks

from subface import Recognizer
from subface.methods.sface import embed
from subface.methods.sface.downloads import SFACE, YUNET, NetworkFile
from subface.methods.sface.runtime import runtimes
from subface.methods.sface.yunet import detect


@pytest.fixture(scope="session")
def toy_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("networks")
    toy_networks.write_detector(folder / YUNET.name)
    toy_networks.write_embedder(folder / SFACE.name)
    return folder


@pytest.fixture
def toys(toy_folder, monkeypatch):
    """The toy networks in place of the published ones."""
    monkeypatch.setenv("SUBFACE_NETWORKS", str(toy_folder))
    monkeypatch.setenv("XDG_CACHE_HOME", str(toy_folder))
    # The toy detector's sums need more precision than OpenVINO's bfloat16.
    monkeypatch.setenv("SUBFACE_RUNTIME", "opencv")
    for module, name, published in ((detect, "YUNET", YUNET), (embed, "SFACE", SFACE)):
        sha256 = NetworkFile.at(toy_folder / published.name).sha256
        monkeypatch.setattr(module, name, replace(published, sha256=sha256))


@pytest.fixture
def detector(toys):
    return detect.YuNetDetector()


@pytest.fixture(params=runtimes())
def runtime(request, monkeypatch):
    monkeypatch.setenv("SUBFACE_RUNTIME", request.param)
    return request.param


@pytest.fixture(scope="session")
def sface(data):
    """The method with the published networks."""
    return Recognizer("sface")
