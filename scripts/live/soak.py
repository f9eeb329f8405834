#!/usr/bin/env python3
"""Runs a show with the viewer attached and recording on, and causes a fault every minute.

It passes with no gap over 100 ms in the VMC stream, every view in the take, and memory under 500 MB
that does not grow after the fifth minute. Needs the Python package mcap.
"""

import argparse
import itertools
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import harness
from mcap.reader import make_reader

LIMITS = {"longest_gap_ms": 100, "lost_views": 0, "peak_mb": 500, "growth_pct": 2, "slowest_return_s": 2, "stop_s": 1}
FAULTS = [
    "unplugged",
    "frozen",
    "corrupt",
    "decoder killed",
    "viewer frozen",
    "blackout",
    "swapped",
    "busy",
    "no cameras",
]
# The share of each period that its fault lasts: ten seconds of a minute.
FAULT_SHARE = 1 / 6
SETTLING_PERIODS = 5


@contextmanager
def fault(name: str, show: harness.Show, feeds: list[harness.Camera], turn: int) -> Iterator[None]:
    """Causes a fault, on the cameras in turn where it takes one, and undoes it at the end."""
    frames, hogs = [feed.frames for feed in feeds], []
    if name == "decoder killed":
        os.kill(show.decoders()[0], signal.SIGKILL)
    elif name == "viewer frozen":
        show.viewer_frozen = True
    elif name == "blackout":
        for feed in feeds:
            feed.frames = harness.jpegs(harness.SCENE / "a.mp4", "-frames:v", "1", "-vf", "drawbox=c=black:t=fill")
    elif name == "busy":
        hogs = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in os.sched_getaffinity(0)]
    elif name in ("swapped", "no cameras"):
        for feed in feeds:
            feed.fault = "unplugged"
    else:
        feeds[turn % 2].fault = name
    try:
        yield
    finally:
        if name == "swapped":
            frames.reverse()
            feeds[0].start, feeds[1].start = feeds[1].start, feeds[0].start
        for feed, own in zip(feeds, frames, strict=True):
            feed.frames, feed.fault = own, None
        show.viewer_frozen = False
        for hog in hogs:
            hog.kill()
            hog.wait()


def seconds_to_return(show: harness.Show) -> float:
    """How long it takes until both cameras see the dancer and both are in use."""
    start = time.time()
    while time.time() < start + 10:
        status = show.status()
        if status["tracking"] == "full" and all(camera["sees_dancer"] for camera in status["cameras"]):
            break
        time.sleep(0.05)
    return time.time() - start


def soak(show: harness.Show, feeds: list[harness.Camera], periods: int, seconds: float) -> dict[str, float]:
    show.open_browser()
    start, returns = time.time(), []
    resident: list[float] = []
    allocated: list[list[float]] = []

    def wait_until(period: float) -> None:
        while time.time() < start + period * seconds:
            resident.append(show.megabytes("Rss"))
            allocated[-1].append(show.megabytes("Anonymous"))
            time.sleep(min(1, seconds / 60))

    for period, name in zip(range(periods), itertools.cycle(FAULTS)):
        allocated.append([])
        first = max(0, len(show.vmc.frames) - 1)
        wait_until(period + FAULT_SHARE)
        with fault(name, show, feeds, period):
            wait_until(period + 2 * FAULT_SHARE)
        returns.append(seconds_to_return(show))
        wait_until(period + 1)
        fits = [round(camera["fit"] or -1, 1) for camera in show.status()["cameras"]]
        line = f"{period + 1:3} {name:15} gap {longest_gap_ms(show, first):3.0f} ms, back in {returns[-1]:.2f} s"
        print(f"{line}, {max(allocated[-1]):.0f} MB allocated, fit {fits} px", flush=True)
    typical = [statistics.median(samples) for samples in allocated]
    settled = max(typical[:SETTLING_PERIODS])
    return {
        "longest_gap_ms": longest_gap_ms(show, 0),
        "slowest_return_s": max(returns),
        "peak_mb": max(resident),
        "growth_pct": 100 * (statistics.median(typical[-SETTLING_PERIODS:]) / settled - 1),
    }


def longest_gap_ms(show: harness.Show, first: int) -> float:
    arrivals = [arrival for arrival, _ in show.vmc.frames[first:]]
    return 1000 * max(after - before for before, after in itertools.pairwise([*arrivals, time.time()]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=harness.BINARY)
    parser.add_argument("--faults", type=int, default=30)
    parser.add_argument("--period", type=float, default=60, help="seconds from one fault to the next")
    parser.add_argument("--keep", type=Path, help="a folder for the take and the log")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, feeds = arguments.keep or Path(scratch), harness.cameras(30)
        folder.mkdir(parents=True, exist_ok=True)
        show = harness.Show(arguments.bin, feeds, folder, "--record", str(folder / "soak.mcap"))
        try:
            figures = soak(show, feeds, arguments.faults, arguments.period)
            # With the cameras gone, the count of views stands still and can be held against the take's.
            with fault("no cameras", show, feeds, 0):
                time.sleep(0.5)
                solved = sum(camera["solved"] for camera in show.status()["cameras"])
                figures["stop_s"] = show.stop()
        finally:
            show.process.kill()
        with (folder / "soak.mcap").open("rb") as take:
            recorded = sum(channel.topic == "/views" for _, channel, _ in make_reader(take).iter_messages())
    harness.report(figures | {"poses": len(show.vmc.frames), "views": solved, "lost_views": solved - recorded}, LIMITS)


if __name__ == "__main__":
    main()
