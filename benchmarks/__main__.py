"""Runs the suites, and prints Markdown tables."""

import importlib
import tempfile
from pathlib import Path

import click

from benchmarks.tools import Bench, machine

SUITES = ("core", "size", "speed", "folders", "palettes", "outliers", "gif", "doors")


@click.command()
@click.argument(
    "corpus", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
)
@click.argument("suites", nargs=-1, type=click.Choice(SUITES))
@click.option(
    "--figures",
    type=click.Path(file_okay=False, path_type=Path),
    help="Draw the README's pictures here.",
)
def main(corpus, suites, figures):
    """Measure SUITES (all by default) beside the peers.

    CORPUS has the folders kodak, photos, screens and alpha, of PNGs, and large, of JPEGs.
    """
    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        for suite in suites or SUITES:
            print(f"\n## {suite}", flush=True)
            importlib.import_module(f"benchmarks.{suite}").run(
                Bench(corpus, Path(scratch), figures)
            )


if __name__ == "__main__":
    main()
