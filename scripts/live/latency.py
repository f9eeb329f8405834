#!/usr/bin/env python3
"""Measures a live show from outside: latency at 30 fps, dropped frames at 60 fps, and the warm start.

Latency runs from the moment that a camera starts to send a 720p JPEG to the kernel's receipt of the
VMC frame that rests on it, with the viewer's stream and the console's requests running.
"""

import argparse
import bisect
import statistics
import tempfile
import time
from pathlib import Path

import harness

LIMITS = {"median_in_network_runs": 1.5, "p99_in_network_runs": 3, "dropped_at_60_pct": 1, "warm_start_s": 1}
SETTLING_SECONDS = 3
STARTS = 5


def engine_epoch(show: harness.Show) -> float:
    """The wall-clock time at which the engine's clock read zero, by the quickest of some requests."""
    trips = [(time.time(), float(show.status()["time"]), time.time()) for _ in range(20)]
    before, engine, after = min(trips, key=lambda trip: trip[2] - trip[0])
    return (before + after) / 2 - engine


def latency(show: harness.Show, feeds: list[harness.Camera], seconds: float) -> dict[str, float]:
    epoch, start, statuses = engine_epoch(show), time.time(), []
    while time.time() < start + seconds:
        time.sleep(1)
        statuses.append(show.status())
    # A pose carries the time of the newest frame in it, so the first that is as new as a frame answers it.
    poses = list(show.vmc.frames)
    stamps = [epoch + stamp for _, stamp in poses]
    frames = [sent for feed in feeds for sent in feed.sent if start < sent < stamps[-1]]
    delays = [poses[bisect.bisect_left(stamps, sent)][0] - sent for sent in frames]
    network = statistics.median(camera["network"] for status in statuses for camera in status["cameras"])
    median, p99 = statistics.median(delays), statistics.quantiles(delays, n=100)[-1]
    return {
        "network_ms": network * 1000,
        "median_inside_ms": statistics.median(status["latency"] for status in statuses) * 1000,
        "median_ms": median * 1000,
        "p99_ms": p99 * 1000,
        "median_in_network_runs": median / network,
        "p99_in_network_runs": p99 / network,
    }


def drops(show: harness.Show, feeds: list[harness.Camera], seconds: float) -> dict[str, float]:
    def counts() -> tuple[int, int]:
        return sum(camera["solved"] for camera in show.status()["cameras"]), sum(len(feed.sent) for feed in feeds)

    before = counts()
    time.sleep(seconds)
    solved, sent = (now - then for now, then in zip(counts(), before, strict=True))
    steps = show.log.read_text().count("now runs at quality")
    return {"dropped_at_60_pct": max(0.0, 100 * (1 - solved / sent)), "quality_steps_at_60": steps}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=harness.BINARY)
    parser.add_argument("--seconds", type=float, default=20, help="the length of each measurement")
    arguments = parser.parse_args()
    figures: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as folder:
        for rate, measure in ((60, drops), (30, latency)):
            feeds = harness.cameras(rate)
            show = harness.Show(arguments.bin, feeds, Path(folder))
            try:
                show.open_browser()
                time.sleep(SETTLING_SECONDS)
                figures |= measure(show, feeds, arguments.seconds)
            finally:
                show.stop()
        starts = []
        for _ in range(STARTS):
            show = harness.Show(arguments.bin, feeds, Path(folder))
            starts.append(show.vmc.frames[0][0] - show.started)
            show.stop()
    harness.report(figures | {"warm_start_s": statistics.median(starts)}, LIMITS)


if __name__ == "__main__":
    main()
