"""Every speed and memory benchmark, each in its own process: `python -m benchmarks`."""

import subprocess
import sys

PARTS = (
    "estimators",
    "estimators_landmarks",
    "scale",
    "whole_library",
    "photos",
    "network",
    "gallery",
    "media",
    "library",
    "server",
)

missed = [p for p in PARTS if subprocess.run([sys.executable, "-m", f"benchmarks.{p}"]).returncode]
sys.exit(f"Targets were missed in: {', '.join(missed)}" if missed else 0)
