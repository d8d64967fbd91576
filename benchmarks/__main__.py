"""Runs the suites, and prints Markdown tables."""

import compileall
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import click

from benchmarks.tools import Bench, machine, run_suite

SUITES = (
    "graphics",
    "core",
    "size",
    "speed",
    "folders",
    "palettes",
    "defects",
    "outliers",
    "dither",
    "gif",
    "plumbing",
    "doors",
)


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

    CORPUS has the folders kodak, photos, screens, alpha and graphics, of PNGs, large, of JPEGs,
    and animations.
    """
    print(machine())
    compileall.compile_dir(Path(__file__).parents[1] / "quantize", quiet=1)  # As pip does.
    with tempfile.TemporaryDirectory() as scratch:
        for suite in suites or SUITES:
            print(f"\n## {suite}", flush=True)
            # A process each, so that no suite inherits another's heap or its peers' threads.
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                process.submit(run_suite, suite, Bench(corpus, Path(scratch), figures)).result()


if __name__ == "__main__":
    main()
