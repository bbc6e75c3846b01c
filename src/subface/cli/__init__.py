"""The `subface` command. Each command parses, calls the library and prints.

The library is imported inside the commands, so that `--help` need not wait for NumPy.
"""

INTERRUPTED = 130  # what a shell reports after Ctrl-C


def main() -> None:
    """Run the command line of this process."""
    try:
        from subface.cli.app import run

        run()
    except KeyboardInterrupt:
        raise SystemExit(INTERRUPTED) from None
