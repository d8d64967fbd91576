"""Reading many images, given as any nest of lists and folders."""

import os
from collections.abc import Iterator
from typing import Any

from quantize import folders
from quantize.errors import InputError, NotAnImageError, naming
from quantize.formats.decoding.reader import read_picture
from quantize.formats.picture import Picture
from quantize.options import ImageOptions, is_path


def read_pictures(source: Any, role: str, options: ImageOptions, hidden: bool) -> Iterator[Picture]:
    """Errors begin with `role`. In a folder, files that are not images are passed over."""
    if isinstance(source, list | tuple):
        for one in source:
            yield from read_pictures(one, role, options, hidden)
    elif is_path(source) and os.path.isdir(source):
        for found in folders.search(os.fspath(source), hidden):
            path = os.path.join(source, found.folder, found.name)
            if found.error:
                raise InputError(f"{role} {path}: {found.error}")
            try:
                yield from () if found.skipped else read_pictures(path, role, options, hidden)
            except NotAnImageError:
                continue
    else:
        with naming(f"{role} {source}" if is_path(source) else role):
            yield read_picture(source, options.replaced(page=None))
