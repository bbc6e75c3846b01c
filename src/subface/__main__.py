"""`python -m subface`."""

from subface.cli import main

main()
