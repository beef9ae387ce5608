"""Compile and run C in tests."""

import shutil
import subprocess

import pytest

from onert_core import c_abi

STRICT_C99 = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", f"-I{c_abi.FILES}"]


def needs_programs(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def run_tool(*command, **options):
    needs_programs(str(command[0]))
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def output_of(source, folder):
    """What a C program prints."""
    (folder / "main.c").write_text(source)
    run_tool("cc", *STRICT_C99, folder / "main.c", "-o", folder / "main")
    return run_tool(folder / "main")
