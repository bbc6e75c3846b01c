"""How sure a name must be, and how many runners-up to give with it."""

from dataclasses import dataclass
from numbers import Integral, Real

from subface.errors import InputError

DEFAULT_FALSE_ALARMS = 0.01


@dataclass(frozen=True)
class Decision:
    """The keywords that every naming command shares, checked once."""

    top: int = 1
    false_alarms: float = DEFAULT_FALSE_ALARMS

    def __post_init__(self) -> None:
        check_count("top", self.top)
        check_false_alarms(self.false_alarms)


def check_count(keyword: str, value: int) -> None:
    """Refuse anything but a whole number from 1."""
    if not isinstance(value, Integral) or value < 1:
        raise InputError(f"`{keyword}` must be a whole number from 1, not {value!r}.")


def check_false_alarms(value: float) -> None:
    """Refuse anything but a share strictly between 0 and 1."""
    if not isinstance(value, Real) or not 0 < value < 1:
        raise InputError(
            f"`false_alarms` is a share above 0 and below 1, such as 0.01 for 1%; not {value!r}."
        )
