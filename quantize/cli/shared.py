"""The options that commands share. Defaults and checks belong to `quantize.options`."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar

import click

from quantize.options import ALGORITHMS, INITS, MAX_PIXELS, SPACES, FitOptions

F = TypeVar("F", bound=Callable[..., Any])
Options = TypeVar("Options", bound=FitOptions)
Decorator = Callable[[Any], Any]

PATH = click.Path(allow_dash=True, readable=False)  # A bad path fails its own file, not the run.
_FILES, _GENERAL, _KMEANS = "Files", "General", "k-means controls"


class _Option(click.Option):
    def __init__(self, *arguments: Any, section: str = "Options", **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.section = section


class Command(click.Command):
    """Its help lists options in sections."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections = defaultdict(list)
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections[getattr(parameter, "section", _GENERAL)].append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)


def option(names: str, takes: Any, text: str, **settings: Any) -> Decorator:
    """`takes` is a metavar, a tuple of choices, PATH, or None for a flag."""
    if takes is None:
        settings["is_flag"] = True
    elif isinstance(takes, tuple):
        settings["type"] = click.Choice(takes, case_sensitive=False)
    elif takes is PATH:
        settings = {"type": PATH, "metavar": "PATH", **settings}
    else:
        settings["metavar"] = takes
    return click.option(*names.split(), cls=_Option, help=text, **settings)


def together(*decorators: Decorator) -> Callable[[F], F]:
    def apply(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def colours(default: object) -> Decorator:
    text = f"How many colours, 1 to 256; auto takes the elbow. [default: {default}]"
    return option("-k --colors --colours colors", "N|auto", text)


KEEP = option(
    "--keep", "#RRGGBB", "Lock this colour into the palette. May be repeated.", multiple=True
)
SHARED_PALETTE = option("--shared-palette", None, "One palette for all the inputs.")

FOLDERS = together(
    click.argument("inputs", nargs=-1, required=True, type=PATH, metavar="INPUT..."),
    option(
        "--include",
        "PATTERN",
        "Only files that match, such as '*.png'. May be repeated.",
        multiple=True,
        section=_FILES,
    ),
    option(
        "--exclude",
        "PATTERN",
        "Leave out files and folders that match. May be repeated.",
        multiple=True,
        section=_FILES,
    ),
    option("--hidden", None, "Search dot-folders and node_modules too.", section=_FILES),
    option("--dry-run", None, "List what would be written, and write nothing.", section=_FILES),
    option(
        "--report",
        PATH,
        "Write a self-contained visual report.",
        metavar="FILE.html",
        section=_FILES,
    ),
    option(
        "--scheduler",
        "ADDRESS",
        "Run on this Dask cluster, over a shared file system.",
        section=_FILES,
    ),
)


def common(kind: type[FitOptions], output: str) -> Decorator:
    usual: Any = kind()
    return together(
        option("-o --output", PATH, output),
        option("--force", None, "Replace an output that exists.", section=_FILES),
        option("--skip-existing", None, "Pass over an input whose output exists.", section=_FILES),
        option("--page", "N", "Only this page of a multi-page TIFF or HEIC.", section=_FILES),
        option(
            "--max-pixels",
            "N",
            f"Refuse a larger image; frames add up. [default: {MAX_PIXELS:_}]",
            section=_FILES,
        ),
        option(
            "--json as_json",
            None,
            "Print one JSON object an input, and nothing else.",
            section=_GENERAL,
        ),
        option(
            "--space",
            SPACES,
            f"Where distances are measured. [default: {usual.space}]",
            section=_GENERAL,
        ),
        option(
            "--effort",
            "1..5",
            f"More time for a better result. [default: {usual.effort}]",
            section=_GENERAL,
        ),
        option(
            "--seed",
            "N",
            f"The same seed gives the same bytes. [default: {usual.seed}]",
            section=_GENERAL,
        ),
        option("-j --jobs", "N", "Threads. [default: all usable cores]", section=_GENERAL),
        option("-q --quiet", None, "Print only results and errors.", section=_GENERAL),
        option("-v --verbose", None, "Print a line for every file.", section=_GENERAL),
        option("--algorithm", ALGORITHMS, f"[default: {usual.algorithm}]", section=_KMEANS),
        option("--init", INITS, f"Seeding. [default: {usual.init}]", section=_KMEANS),
        option(
            "--restarts",
            "N",
            f"Fit this often and keep the best. [default: {usual.restarts}]",
            section=_KMEANS,
        ),
        option("--max-iter", "N", "The cap on iterations. [default: by effort]", section=_KMEANS),
        option(
            "--tol",
            "X",
            f"Stop at moves below this share of the variance. [default: {usual.tol}]",
            section=_KMEANS,
        ),
        option(
            "--batch-size",
            "N",
            "Points in a mini-batch. [default: by effort and k]",
            section=_KMEANS,
        ),
    )


def take(kind: type[Options], given: dict[str, Any]) -> Options:
    """Take the options that Python has too out of what was `given`."""
    return kind(**{name: given.pop(name) for name in kind.declared()})
