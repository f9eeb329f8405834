"""Fixtures for the checks that need outside software, or the outside data in ../shared."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def binary():
    path = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release/duetcap"
    assert path.is_file(), f"{path} is missing: run `cargo build --release`"
    return path


@pytest.fixture(scope="session")
def shared():
    path = ROOT.parent / "shared"
    assert path.is_dir(), f"{path} is missing: these checks need the outside data"
    return path


@pytest.fixture(scope="session")
def studio():
    return ROOT / "studio"


@pytest.fixture(scope="session")
def duetcap(binary):
    """Runs the program, which must succeed, and returns all that it printed."""

    def run(*words):
        done = subprocess.run([binary, *map(str, words)], capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    return run
