"""OpenCV, or the command that repairs it.

Its four wheels all install the one `cv2` folder, and any of them serves subface. But removing one
takes away the files of the others, and those with windows need libraries that servers lack.
"""

import sys

from subface.errors import SubfaceError

# As pyproject.toml declares it.
REQUIREMENT = "opencv-contrib-python-headless>=4.11.0.86"


class BrokenOpenCVError(SubfaceError, ImportError):
    """OpenCV is missing, incomplete or cannot be loaded."""

    def __init__(self, cause: object) -> None:
        python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
        super().__init__(
            f"OpenCV cannot be loaded ({cause}). To repair it, run: "
            f'{python} -m pip install --force-reinstall --no-deps "{REQUIREMENT}"'
        )


try:
    import cv2 as cv2
except ImportError as error:
    raise BrokenOpenCVError(error) from error
# What is left of the folder imports as an empty package.
if not hasattr(cv2, "warpAffine"):
    raise BrokenOpenCVError("its files are gone, as when one of two opencv packages is uninstalled")
