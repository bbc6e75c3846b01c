"""The `sface` method: a detector and an embedder from ONNX files."""
