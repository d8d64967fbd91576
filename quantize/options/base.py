"""Declaring options once, so that `help()`, editors, mypy and the command line all see them."""

import copy
import functools
from collections.abc import Callable, Iterator
from typing import (
    TYPE_CHECKING,
    Any,
    Concatenate,
    Generic,
    ParamSpec,
    Self,
    TypeVar,
    dataclass_transform,
)

from quantize.errors import OptionError
from quantize.options.checks import Check

Given = TypeVar("Given")
Value = TypeVar("Value")
Result = TypeVar("Result")
P = ParamSpec("P")

REQUIRED: Any = ...


class Option(Generic[Given, Value]):
    """It takes a `Given`, or None for its default, and then reads as a `Value`."""

    def __init__(
        self, check: Check = lambda value: value, *, default: Any = REQUIRED, kw_only: bool = True
    ) -> None:
        self.check, self.default, self.kw_only = check, default, kw_only

    if TYPE_CHECKING:  # At run time the values lie in the instance, and shadow this.

        def __get__(self, options: object, kind: type) -> Value: ...
        def __set__(self, options: object, value: Given | None) -> None: ...


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(Option,))
class Options:
    def __init__(self, /, *values: Any, **given: Any) -> None:
        if "colours" in given:
            given["colors"] = given.pop("colours")
        declared = self.declared()
        names = [name for name, option in declared.items() if not option.kw_only]
        placed = dict(zip(names, values, strict=False))
        if len(placed) < len(values) or placed.keys() & given.keys():
            raise TypeError(
                f"only {', '.join(names) or 'the input'} can be given by position, once"
            )
        vars(self).update({name: option.default for name, option in declared.items()})
        required = {name: None for name in names if declared[name].default is REQUIRED}
        self._set(required | placed | given)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("options do not change; `replaced` makes others")

    def replaced(self, **changes: Any) -> Self:
        other = copy.copy(self)
        other._set(changes)
        return other

    @classmethod
    @functools.cache
    def declared(cls) -> dict[str, Option[Any, Any]]:
        """A class's own options come before those that it inherits."""
        names = dict.fromkeys(name for kind in cls.__mro__ for name in vars(kind))
        members = ((name, getattr(cls, name, None)) for name in names)
        return {name: member for name, member in members if isinstance(member, Option)}

    def _set(self, given: dict[str, Any]) -> None:
        for name, value in given.items():
            if (option := self.declared().get(name)) is None:
                known = ", ".join(sorted(self.declared()))
                raise OptionError(f"unknown option {name}; choose from {known}")
            try:
                usual = value is None and option.default is not REQUIRED
                vars(self)[name] = option.default if usual else option.check(value)
            except (TypeError, ValueError) as error:
                shown = value[0] if isinstance(value, tuple) and len(value) == 1 else value
                raise OptionError(f"{name} {error}, not {shown!r}") from None
        self._check_together()

    def _check_together(self) -> None:
        """Refuse a combination that makes no sense."""


def with_options(
    kind: Callable[P, Value],
) -> Callable[[Callable[[Given, Value], Result]], Callable[Concatenate[Given, P], Result]]:
    """Turn `function(input, options)` into a public one that takes the options as parameters."""

    def publish(function: Callable[[Given, Value], Result]) -> Any:
        import inspect  # NumPy has, by now.

        own = inspect.signature(function)
        first = next(iter(own.parameters.values()))

        @functools.wraps(function)
        def public(*values: Any, **given: Any) -> Result:
            if not (values or first.name in given):
                raise TypeError(f"{function.__name__}() needs its {first.name}")
            subject, *rest = values or [given.pop(first.name)]
            return function(subject, kind(*rest, **given))

        def parameters(options: Any) -> Iterator[inspect.Parameter]:
            hints = {
                name: hint
                for base in reversed(options.__mro__)
                for name, hint in inspect.get_annotations(base).items()
            }
            for name, option in options.declared().items():
                yield inspect.Parameter(
                    name,
                    first.KEYWORD_ONLY if option.kw_only else first.POSITIONAL_OR_KEYWORD,
                    default=first.empty if option.default is REQUIRED else option.default,
                    annotation=hints[name].__args__[0],
                )

        listed = sorted(parameters(kind), key=lambda parameter: parameter.kind)
        vars(public)["__signature__"] = own.replace(parameters=[first, *listed])
        public.__annotations__ = {one.name: one.annotation for one in (first, *listed)}
        public.__annotations__["return"] = own.return_annotation
        return public

    return publish
