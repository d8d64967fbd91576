"""The errors that callers may catch. Each message is one line that names the cause."""

import contextlib
import os
from collections.abc import Iterator


class QuantizeError(Exception):
    """Base of every error that this package raises on purpose."""


class OptionError(QuantizeError, ValueError):
    """An option's value, or a combination of options, makes no sense."""


class InputError(QuantizeError, ValueError):
    """An image, a palette file or a set of points cannot be read rightly."""


class NotAnImageError(InputError):
    """The file is of no image format at all, as opposed to a damaged image."""


class OutputError(QuantizeError):
    """A result cannot be written."""


class AccessError(OutputError):
    """A replacement would not have the access, the attributes or the links of its source."""


class BudgetError(QuantizeError):
    """No palette image fits in `max_size`."""


def cause(error: BaseException) -> str:
    """What went wrong, on one line and without an errno prefix or a repeated path."""
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return " ".join(text.split())


@contextlib.contextmanager
def naming(source: object) -> Iterator[None]:
    """Begin the message of an error in the input with its name, if it has one."""
    try:
        yield
    except (InputError, BudgetError) as error:
        if isinstance(source, str | os.PathLike):
            error.args = (f"{os.fspath(source)}: {error}",)
        raise


def missing_extra(purpose: str, extra: str) -> QuantizeError:
    return QuantizeError(f"{purpose} needs the {extra} extra: install quantize-image[{extra}]")
