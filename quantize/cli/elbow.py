"""`quantize elbow`."""

from typing import Any

import click

from quantize.batch.tasks import STREAM
from quantize.cli import shared
from quantize.cli.reporter import Record, Reporter
from quantize.cli.run import Run
from quantize.cli.shared import PATH, option
from quantize.cli.terminal import counted, print_line
from quantize.options import MAX_K, PLOT_FORMATS, ElbowOptions

_BAR = 40


class _Reporter(Reporter):
    command = "elbow"

    def show(self, record: Record) -> None:
        if self.run.output == STREAM:
            return
        if not self.run.quiet:
            print_line(f"{'k':>3} {'inertia':>10} {'explained':>9} {'Dunn':>7}  typical error")
            for step in record["curve"]:
                bar = "#" * round(_BAR * (1 - step["explained"]) ** 0.5)
                dunn = "-" if step["dunn"] is None else f"{step['dunn']:.3f}"
                mark = " <- elbow" if step["k"] == record["k"] else ""
                figures = f"{step['k']:3} {step['inertia']:10.4g} {step['explained']:9.2%}"
                print_line(f"{figures} {dunn:>7}  {bar}{mark}")
        print_line(f"{record['input']}: the elbow is at {counted(record['k'], 'colour')}")


@click.command(cls=shared.Command, short_help="How many colours does it need?")
@click.argument("image", type=PATH, metavar="INPUT")
@option("--max-k", "N", f"The largest k to try. [default: {MAX_K}]")
@shared.common(ElbowOptions, "Draw a plot into this .png or .svg file. It needs the plot extra.")
def elbow(image: str, **given: Any) -> int:
    """How many colours does an image need? Fits every k, and marks the elbow.

    The Dunn index is the least gap between centroids, over twice the greatest distance from a
    colour to its own. Above 1, the clusters stand well apart.
    """
    options, run = shared.take(ElbowOptions, given), Run(inputs=[image], **given)
    run.refuse_terminal()
    kind, reporter = run.format(None, PLOT_FORMATS) or "png", _Reporter(run.verbosity)
    with run.started(reporter) as batch:
        from quantize.batch.jobs.elbow import ElbowJob

        batch.work(ElbowJob(options, run.policy(), kind))
    return reporter.exit_code
