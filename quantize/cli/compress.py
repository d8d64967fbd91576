"""`quantize compress`."""

import contextlib
import os
from typing import Any

import click

from quantize.batch.tasks import STREAM, SUFFIXES, Place, Task
from quantize.cli import shared
from quantize.cli.reporter import Record, Reporter, Verbosity
from quantize.cli.run import Run
from quantize.cli.shared import PATH, option
from quantize.cli.terminal import change, counted, print_error, print_line, size
from quantize.errors import OptionError
from quantize.options import DITHERS, FORMATS, METADATA, CompressOptions, is_path
from quantize.options.checks import MAX_COLORS, parse_share

_MARK = "-quantized"
_CHANGES = 3
_FOR_A_JPEG = "; -k writes a posterised PNG beside it, and a JPEG tool such as jpegtran saves bytes"
_POOR = 50  # A score under this is warned of.


class _Reporter(Reporter):
    command = "compress"
    _before = _after = _short = 0

    def __init__(self, run: Verbosity) -> None:
        super().__init__(run)
        self._poor: list[str] = []

    def finish(self) -> None:
        super().finish()
        for warning in () if self.run.quiet else sorted(self._poor):
            print_error(f"warning: {warning}")

    def add(self, record: Record) -> None:
        self._before += record["bytes_in"]
        self._after += record["bytes_out"]
        if record.get("quality", _POOR) < _POOR:
            self._poor.append(
                f"{record['input']} scores only {record['quality']:.0f}: the loss will show"
            )
        self._short += not record.get("quality_reached", True)

    def show(self, record: Record) -> None:
        if not (self.single or self.run.verbose):
            return
        names = " -> ".join(dict.fromkeys(filter(None, (record["input"], record["output"]))))
        if record["status"] == "kept":
            hint = _FOR_A_JPEG * record["input"].lower().endswith(SUFFIXES["jpeg"])
            kept = f"kept the original ({size(record['bytes_in'])})"
            self.note(f"{names}: {kept}, as {record['reason']}{hint}")
            return
        what = counted(record["colors"], "colour") if record["colors"] else "no loss"
        facts = [change(record["bytes_in"], record["bytes_out"]), what]
        if record.get("psnr"):
            facts.append(f"PSNR {record['psnr']} dB")
        if "quality" in record:
            facts.append(
                f"quality {record['quality']:.1f}"
                + ("" if record["quality_reached"] else " (short of the target)")
            )
        self.note(f"{names}: {', '.join(facts)}, {record['seconds']:.2f} s")

    def totals(self) -> list[str]:
        saved = f", {size(self._before - self._after)} saved" if self._after <= self._before else ""
        lines = [change(self._before, self._after) + saved] if self._before else []
        return lines + [f"{counted(self._short, 'file')} short of the quality target"] * bool(
            self._short
        )


class _CheckReporter(_Reporter):
    def show(self, record: Record) -> None:
        if record["status"] == "ok":
            sizes = change(record["bytes_in"], record["bytes_out"])
            print_line(f"{record['input']}: would go {sizes}")
        elif self.run.verbose:
            super().show(record)

    def summary(self) -> list[str]:
        return [f"{counted(self._counts['ok'], 'file')} of {self._counts.total():,} to compress"]

    @property
    def exit_code(self) -> int:
        return super().exit_code or (_CHANGES if self._counts["ok"] else 0)


@click.command(cls=shared.Command, short_help="Rebuild images from a k-colour palette.")
@shared.colours(MAX_COLORS)
@option(
    "--quality", "Q", "The smallest file that scores Q: 90 shows no loss, 70 is high, 50 medium."
)
@option("--min-quality", "Q", "Keep the original if Q is out of reach.")
@option("--max-size", "SIZE", "The best file within a budget such as 100KB, 1.5MiB or 20000.")
@option("--dither", DITHERS, "auto picks each pixel for looks and for file size. [default: auto]")
@option("--dither-strength", "0..1", "Scales the dither. [default: 1]")
@option("--linear-light", None, "Dither keeps the mean of light, not of sRGB levels.")
@option(
    "--palette",
    PATH,
    "A palette file, an image, a list such as '#000,#fff,#f00', or bw, gray4, gray16, web, "
    "gameboy, pico-8, epaper-bwr, epaper-6 or epaper-7.",
    metavar="PALETTE",
)
@shared.KEEP
@shared.SHARED_PALETTE
@option("--format", FORMATS, "[default: png; an animation keeps its own]")
@option(
    "--matte", "#RRGGBB", "Blend partial alpha onto this colour. A GIF otherwise cuts it at half."
)
@option("--alpha-threshold", "N", "Alpha below N becomes 0, and the rest 255.")
@option("--resize", "WxH", "Fit inside this box first, never enlarging. Also 800x and x600.")
@option(
    "--fps",
    "N",
    "Resample an animation or a video. With one output file, join the inputs as frames.",
)
@option("--metadata", METADATA, "EXIF, GPS, XMP and text. [default: strip; in place, keep]")
@option("--in-place", None, "Replace each file by a smaller one of the same format.")
@option("--check", None, "Write nothing, list what --in-place would change, and exit 3 if any.")
@option(
    "--min-saving",
    "SHARE",
    "In place, leave a file that would shrink by less. [default: 5%]",
    type=parse_share,
    default="5%",
)
@shared.FOLDERS
@shared.common(
    CompressOptions, f"A file, - for standard output, or a folder. [default: NAME{_MARK}]"
)
def compress(
    in_place: bool, check: bool, min_saving: float, shared_palette: bool, **given: Any
) -> int:
    """Rebuild images from a k-colour palette.

    An INPUT is a file, a folder, or - for standard input. Where the result would not be smaller,
    the original is kept.
    """
    options = shared.take(CompressOptions, given)
    in_place = in_place or check
    if in_place and (given["output"] is not None or STREAM in given["inputs"]):
        raise OptionError(
            f"{'--check' if check else '--in-place'} goes with neither -o nor standard input"
        )
    if in_place and options.fps is not None:
        raise OptionError("--fps changes the timing, so it needs a new file, not --in-place")
    if shared_palette and options.palette is not None:
        raise OptionError("give --palette or --shared-palette, not both")
    if STREAM in given["inputs"] and given["output"] is None:
        given["output"] = STREAM
    run = Run(**given)
    run.refuse_terminal()
    if is_path(options.palette) and run.output and os.path.isfile(run.output):
        with contextlib.suppress(OSError):
            if os.path.samefile(options.palette, run.output):
                raise OptionError(f"{run.output} is the palette, and cannot be the output too")
    joins = options.fps is not None and not run.request.single and run.request.names_a_file
    if not (joins or run.request.single) and run.request.names_a_file:
        raise OptionError(
            f"several inputs need a folder to go to, or --fps to be the frames of {run.output}"
        )
    options = options.replaced(format=run.format(options.format, FORMATS, joins))
    if joins:
        return _join(
            run,
            options.replaced(colors=options.colors or MAX_COLORS) if shared_palette else options,
        )
    reporter = (_CheckReporter if check else _Reporter)(run.verbosity)

    with run.started(reporter, folder_mark=None if in_place else _MARK, file_mark=_MARK) as batch:
        from quantize.batch.jobs.compress import (
            CompressJob,
            CompressSurvey,
            with_palette,
        )

        pool = (
            batch.survey(CompressSurvey(options, run.policy(), in_place))
            if shared_palette and not run.dry_run
            else None
        )
        job = CompressJob(with_palette(options, pool), run.policy())
        if in_place:
            from quantize.batch.jobs.in_place import InPlaceJob

            job = InPlaceJob(job.options, job.policy, min_saving, check)
        batch.work(job, namesakes=True)
    return reporter.exit_code


def _join(run: Run, options: CompressOptions) -> int:
    reporter = _Reporter(run.verbosity._replace(single=True))
    with run.started(reporter, output=None) as batch:
        from quantize.batch.jobs.compress import with_palette
        from quantize.batch.jobs.join import JoinJob, frames_among

        frames = tuple(frames_among(batch.tasks, str(run.output)))
        batch.tasks[:] = [Task(Place("", None, file=run.output), run.inputs[0])]
        batch.work(JoinJob(with_palette(options, None), run.policy(), frames))
    return reporter.exit_code
