"""Headless Chromium, on local files only."""

import os
import shutil
import subprocess

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="there is no Chromium on the PATH")
FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
MORE_FLAGS = (
    "--disable-component-update --disable-sync --force-color-profile=srgb --hide-scrollbars"
)


def visit(page, *actions):
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    profile = f"--user-data-dir={page.parent / 'profile'}"
    command = [
        CHROMIUM,
        *FLAGS.split(),
        *MORE_FLAGS.split(),
        *as_root,
        profile,
        *actions,
        page.as_uri(),
    ]
    return subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
