"""`quantize outliers`."""

from typing import Any

import click

from quantize.cli import shared
from quantize.cli.reporter import Record, Reporter
from quantize.cli.run import Run
from quantize.cli.shared import PATH, option
from quantize.cli.terminal import counted, print_error
from quantize.options import METHODS, OutlierOptions
from quantize.options.checks import parse_share

_GATE_FAILED = 3
_REGIONS_SHOWN = 5


class _Reporter(Reporter):
    command = "outliers"
    limit = 1.0
    _flagged = _above = 0

    def add(self, record: Record) -> None:
        self._flagged += record["flagged"] > 0
        self._above += record["flagged"] > self.limit
        if self.limit < 1:
            record["above_limit"] = record["flagged"] > self.limit

    def show(self, record: Record) -> None:
        regions = record["regions"]
        if self.single or self.run.verbose or regions:
            found = f"{record['flagged']:.3%} flagged in {counted(len(regions), 'region')}"
            names = f"{record['input']} -> {record['overlay']}"
            self.note(f"{names}: {found}, threshold {record['threshold']:.1f}")
        for number, region in enumerate(regions[:_REGIONS_SHOWN] if self.single else (), 1):
            left, top, right, bottom = region["box"]
            area = f"{counted(region['pixels'], 'pixel')}, {right - left}x{bottom - top}"
            why = f"score {region['score']:5.1f}"
            if "nearest" in region:
                why = f"{region['distance']:.1f} from {region['nearest']}"
            self.note(f"  {number}. {region['hex']}  {why}  {area} at {left},{top}")
        if self.single and len(regions) > _REGIONS_SHOWN:
            self.note(f"  and {len(regions) - _REGIONS_SHOWN} more; --json lists them all")

    def totals(self) -> list[str]:
        return [f"{counted(self._flagged, 'file')} with outliers"]

    def finish(self) -> None:
        super().finish()
        if self._above:
            print_error(
                f"more than {100 * self.limit:g}% is flagged in {counted(self._above, 'file')}"
            )

    @property
    def exit_code(self) -> int:
        return super().exit_code or (_GATE_FAILED if self._above else 0)


@click.command(cls=shared.Command, short_help="Flag pixels that lie far from their centroid.")
@shared.colours(OutlierOptions().colors)
@option(
    "--method",
    METHODS,
    "Far from the centroid in colour, in a tiny isolated cluster, either of those, far in "
    "texture, or any evidence. [default: all]",
)
@option(
    "--threshold",
    "X",
    "Flag scores above X. [default: from the data]",
)
@option(
    "--reference",
    PATH,
    "Learn what is normal from a known-good image, a folder of them or a palette.",
)
@option("--tolerance", "DE", "With a palette as reference: the CIEDE2000 that passes. [default: 2]")
@option(
    "--fail-above",
    "SHARE",
    "Exit 3 if more than this is flagged in any image: 0.001 or 0.1%.",
    type=parse_share,
)
@option("--heat-map --heatmap heat_map", None, "Write NAME-heat.png too.")
@shared.FOLDERS
@shared.common(
    OutlierOptions, "The folder for NAME-outliers.png and NAME-mask.png. [default: the input's]"
)
def outliers(fail_above: float | None, heat_map: bool, **given: Any) -> int:
    """Flag stains, hot pixels, foreign objects and off-brand colours.

    An INPUT is a file, a folder, or - for standard input. Each gets an overlay and a mask.
    """
    options = shared.take(OutlierOptions, given)
    run = Run(**given, hidden=options.hidden)
    run.refuse_terminal()
    run.format(None, ("png",))
    reporter = _Reporter(run.verbosity)
    reporter.limit = 1.0 if fail_above is None else fail_above
    with run.started(reporter, folder_mark="-outliers") as batch:
        from quantize.batch.jobs.outliers import OutlierJob
        from quantize.outliers.detection import normal_of

        if options.reference is not None:
            options = options.replaced(reference=normal_of(options.reference, options))
        batch.work(OutlierJob(options, run.policy(), heat_map))
    return reporter.exit_code
