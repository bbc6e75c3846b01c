import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from toy_networks import write_embedder

from subface.errors import DataFileError, InputError
from subface.methods.sface.downloads import NetworkFile
from subface.methods.sface.embed import Embedder, Signature
from subface.methods.sface.runtime import runtimes

SIGNATURE = Signature("data", "fc1", 128)
PICTURES = list(np.random.default_rng(0).integers(0, 256, (12, 112, 112, 3), np.uint8))
needs_openvino = pytest.mark.skipif("openvino" not in runtimes(), reason="needs OpenVINO")
EMBED = """
import os, signal, sys, numpy
from subface.methods.sface.downloads import NetworkFile
from subface.methods.sface.embed import Embedder, Signature
embedder = Embedder(NetworkFile.at(sys.argv[1]), Signature("data", "fc1", 128))
picture = numpy.zeros((112, 112), numpy.uint8)
vector = embedder.vectors([picture])
"""


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return NetworkFile.at(write_embedder(tmp_path / "José.onnx"))


def in_a_new_process(file, script=""):
    subprocess.run([sys.executable, "-c", EMBED + script, file.path], check=True, timeout=120)


def test_each_runtime_computes_what_the_file_says_also_on_many_threads(file, runtime):
    from onnx.reference import ReferenceEvaluator

    tensor = np.array(PICTURES, np.float32).transpose(0, 3, 1, 2)
    (expected,) = ReferenceEvaluator(str(file.path)).run(None, {"data": tensor[:3]})
    embedder = Embedder(file, SIGNATURE)
    with ThreadPoolExecutor(4) as pool:
        shared = list(pool.map(embedder.vectors, [PICTURES] * 8))
    np.testing.assert_allclose(shared[0][:3], expected, atol=1e-4)
    np.testing.assert_array_equal(shared, [embedder.vectors(PICTURES)] * 8)


def test_a_file_that_cannot_be_run_is_named(tmp_path, runtime):
    (tmp_path / "text.onnx").write_text("not a network")
    with pytest.raises(DataFileError, match=r"cannot run .*text\.onnx"):
        Embedder(NetworkFile.at(tmp_path / "text.onnx"), SIGNATURE).vectors(PICTURES)


def test_an_unknown_runtime_is_refused(file, monkeypatch):
    monkeypatch.setenv("SUBFACE_RUNTIME", "abacus")
    with pytest.raises(InputError, match=r"SUBFACE_RUNTIME is 'abacus'.*opencv"):
        Embedder(file, SIGNATURE)


def test_opencv_stands_in_for_an_openvino_that_cannot_be_loaded(file, tmp_path, monkeypatch):
    (tmp_path / "openvino.py").write_text("raise ImportError('built for another machine')")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path), *sys.path]))
    in_a_new_process(file, "assert vector.shape == (1, 128) and 'openvino' not in sys.modules")


@needs_openvino
def test_openvinos_telemetry_is_never_imported(file):
    in_a_new_process(file, "assert not [m for m in sys.modules if 'telemetry' in m or 'ovc' in m]")


@needs_openvino
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_process_works_and_ends(file):
    script = """
if not os.fork():
    signal.alarm(30)
    sys.exit(int((embedder.vectors([picture]) != vector).any()))
assert os.wait()[1] == 0
"""
    in_a_new_process(file, script)


@pytest.mark.slow
@needs_openvino
def test_a_damaged_or_forbidden_cache_only_costs_time(file, tmp_path, monkeypatch):
    in_a_new_process(file)
    (saved,) = (tmp_path / "cache" / "subface" / "compiled").iterdir()
    whole = saved.read_bytes()
    right = Embedder(file, SIGNATURE).vectors(PICTURES[:1]).tolist()
    check = f"""
from numpy.random import default_rng
pictures = default_rng(0).integers(0, 256, (12, 112, 112, 3), numpy.uint8)
assert numpy.allclose(embedder.vectors(pictures[:1]), {right}, atol=1e-4)
"""
    third = len(whole) // 3
    for damaged in whole[:third], whole[:third] + bytes(third) + whole[2 * third :]:
        saved.unlink()  # this process has it mapped
        saved.write_bytes(damaged)
        in_a_new_process(file, check)
        assert saved.stat().st_size == len(whole)
        assert saved.read_bytes() != damaged
    monkeypatch.setenv("XDG_CACHE_HOME", str(file.path))  # a file, so no folder can be made in it
    in_a_new_process(file)
