"""The YuNet detector, and everything that is fitted to its habits."""

from subface.methods.sface.yunet.detect import YuNetDetector

__all__ = ["YuNetDetector"]
