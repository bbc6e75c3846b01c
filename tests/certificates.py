"""Self-signed certificates, as cameras and home servers have."""

import shutil
import subprocess

import pytest


def certificate(folder, name):
    """The paths of a new certificate for this host name, and of its key."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    pem, key = folder / f"{name}.pem", folder / f"{name}.key"
    line = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    names = ["-subj", f"/CN={name}", "-addext", f"subjectAltName=DNS:{name}"]
    subprocess.run(
        [*line.split(), *names, "-out", pem, "-keyout", key], check=True, capture_output=True
    )
    return pem, key
