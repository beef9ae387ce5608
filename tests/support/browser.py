"""Open a page in headless Chromium."""

import os
import shutil
import subprocess

import pytest

_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --dump-dom"
)


def shown(page, script, folder):
    """The page's document after it has loaded with `script` at its end."""
    browser = shutil.which("chromium") or pytest.skip("chromium is not on PATH")
    file = folder / "page.html"
    file.write_text(page.replace("</body>", f"<script>{script}</script></body>"), "utf-8")
    flags = _FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0)  # as root it won't start else
    command = [browser, *flags, f"--user-data-dir={folder / 'profile'}", file.as_uri()]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, check=True).stdout
