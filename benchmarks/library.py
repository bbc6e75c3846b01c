"""Clustering and the photo index: `python -m benchmarks.library`.

`--only scale` needs no face sets.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.grouping import LEAST_F, accuracy, naming
from benchmarks.library_scale import scale
from benchmarks.timing import print_table


def main(arguments: list[str] | None = None) -> bool:
    """Print the table, and say whether every target was met."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the face sets")
    parser.add_argument("--only", choices=("cluster", "names", "scale"), help="run one part")
    parser.add_argument("--method", choices=LEAST_F, help="run one method")
    parser.add_argument("--faces", type=int, default=100_000, help="the size of the large index")
    parser.add_argument("--cpu", action="store_true", help="time the large index in CPU seconds")
    options = parser.parse_args(arguments)
    if options.only != "scale" and not options.data.is_dir():
        parser.error(f"{options.data} is not a folder. Give --data, or run --only scale.")
    methods, data = [options.method] if options.method else list(LEAST_F), options.data.resolve()
    clock, rows = time.process_time if options.cpu else time.perf_counter, []
    with tempfile.TemporaryDirectory() as scratch:
        if options.only in (None, "cluster"):
            rows += [row for method in methods for row in accuracy(method, data)]
        if options.only in (None, "names") and "sface" in methods:
            rows += naming(Path(scratch), data)
        if options.only in (None, "scale"):
            rows += [
                row for one in methods for row in scale(Path(scratch), one, options.faces, clock)
            ]
    return print_table("The photo library", rows)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
