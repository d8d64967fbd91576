"""The `quantize` command: its subcommands, and how errors become exit codes."""

import re
from collections.abc import Sequence

import click

from quantize import __version__
from quantize.cli.compress import compress
from quantize.cli.elbow import elbow
from quantize.cli.outliers import outliers
from quantize.cli.palette import palette
from quantize.cli.terminal import print_error
from quantize.errors import OptionError, QuantizeError, cause

_USAGE = 2


@click.group(
    commands=[compress, palette, elbow, outliers],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="quantize %(version)s")
def quantize() -> None:
    """Colour quantisation by k-means: smaller images, palettes and outlier pixels."""


def run(arguments: Sequence[str]) -> int:
    try:
        return int(quantize.main(list(arguments), "quantize", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return _USAGE
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "quantize"
        print_error(f"{error.format_message().rstrip('.')}. See {command} --help.")
        return _USAGE
    except OptionError as error:
        print_error(
            re.sub(r"^(\w+) must", lambda found: f"--{found[1].replace('_', '-')} must", str(error))
        )
        return _USAGE
    except (QuantizeError, OSError) as error:
        print_error(cause(error))
        return 1
    except SystemExit as leaving:  # Shell completion ends this way, and so does a closed pipe.
        return int(leaving.code or 0)
