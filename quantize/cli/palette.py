"""`quantize palette`."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from quantize.atomic import write_atomically
from quantize.batch.tasks import STREAM, Outcome
from quantize.cli import shared
from quantize.cli.reporter import Record, Reporter
from quantize.cli.run import Batch, Run
from quantize.cli.shared import option
from quantize.cli.terminal import coloured, plain, print_line
from quantize.errors import OptionError
from quantize.options import PALETTE_FORMATS, STYLES, USUAL_COLOURS, PaletteOptions
from quantize.options.checks import parse_colour

_BAR = 40
_BINARY = ("ase", "aco", "act", "png")


class _Reporter(Reporter):
    command = "palette"
    shared = False  # Then the colours are shown once, not for each input.

    def show(self, record: Record) -> None:
        if not self.shared and (self.single or self.run.verbose or "output" not in record):
            self.swatches(
                record, None if self.single and "pages" not in record else record["input"]
            )

    def swatches(self, record: Record, name: str | None) -> None:
        colours = record["colors"]
        if self.run.output == STREAM or self.run.as_json or (self.run.quiet and self.run.output):
            return
        if not sys.stdout.isatty():
            for colour in colours:
                click.echo(colour["hex"] + (f"\t{plain(name)}" if name else ""))
            return
        if name:
            print_line(name)
        for colour in colours:
            bar = " " * (4 + round(_BAR * colour["share"]))
            swatch = click.style(bar, bg=tuple(colour["rgb"])) if coloured() else ""
            click.echo(f"{colour['hex']} {colour['share']:6.1%} {swatch}")
        for role, code in record["roles"].items():
            swatch = click.style("    ", bg=parse_colour(code)) if coloured() else ""
            click.echo(f"{role:10} {code} {swatch}")
        if not colours:
            print_line("no visible pixels")


@click.command(cls=shared.Command, short_help="An image's colours and their shares.")
@shared.colours(f"up to {USUAL_COLOURS}")
@option(
    "--style",
    STYLES,
    "The colours that a person would name, or the least squared error. [default: theme, up to 16]",
)
@shared.KEEP
@shared.SHARED_PALETTE
@option("--drop-outliers", None, "Remove outlier pixels, then fit.")
@option(
    "--format",
    PALETTE_FORMATS,
    "Of the files in a folder, or printed without -o. [default: json]",
    metavar="NAME",
)
@shared.FOLDERS
@shared.common(PaletteOptions, f"A folder, -, or a file: .{' .'.join(PALETTE_FORMATS)}")
def palette(format: str | None, **given: Any) -> int:
    """An image's colours and their shares, the largest first.

    An INPUT is a file, a folder, or - for standard input. A terminal shows swatches, and a pipe
    gets a hex colour a line.
    """
    if format and given["output"] is None:
        given["output"] = STREAM
    options, run = shared.take(PaletteOptions, given), Run(**given)
    shared_palette = options.shared_palette
    kind, reporter = (
        run.format(format, PALETTE_FORMATS, shared_palette) or "json",
        _Reporter(run.verbosity),
    )
    if not (shared_palette or run.request.single) and run.request.names_a_file:
        raise OptionError("several inputs need a folder to go to, or --shared-palette")
    if kind in _BINARY:
        run.refuse_terminal()
    reporter.shared = shared_palette
    with run.started(reporter, output=None if shared_palette else run.output) as batch:
        from quantize.batch.jobs.palette import PaletteJob

        if shared_palette:
            _share(run, batch, reporter, options, kind)
        else:
            batch.work(PaletteJob(options, run.policy(), kind))
    return reporter.exit_code


def _share(run: Run, batch: Batch, reporter: _Reporter, options: PaletteOptions, kind: str) -> None:
    from quantize.batch.jobs.palette import PaletteSurvey, described
    from quantize.palettes.extraction import pooled_palette

    path = run.request.file or (run.output and os.path.join(run.output, f"palette.{kind}"))
    writes, others = path and run.may_write(path, batch.tasks), {}
    pool = batch.survey(
        PaletteSurvey(options, run.policy()),
        lambda outcome: others.update({outcome.record["input"]: outcome}),
    )
    found = pooled_palette(pool, options)
    record = {"status": "ok", **described(found), **({"output": path} if path else {})}
    if path and writes and len(others) < len(batch.tasks):
        data = found.to_bytes(kind, "Shared palette")
        click.echo(data, nl=False) if path == STREAM else write_atomically(Path(path), data)
    for task in batch.tasks:
        reporter.tell(others.get(task.input) or Outcome({"input": task.input, **record}))
    if len(others) < len(batch.tasks):
        reporter.swatches(record, None)
