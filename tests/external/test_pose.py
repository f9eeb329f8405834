"""The pose model against MediaPipe's own, and tracking on real footage."""

import importlib.util
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from readers import read_take

BENCH = Path(__file__).resolve().parents[2] / "scripts/bench"
sys.path.insert(0, str(BENCH))

import peer  # noqa: E402
import score  # noqa: E402


@pytest.mark.parametrize("video", ["studio/ballet/a.mp4", "real/balance/a.mp4"])
def test_landmarks_agree_with_mediapipe_on_the_same_frames(duetcap, shared, tmp_path, video):
    video = shared / video
    cameras = ["--camera", video, "--camera", video.with_stem("b"), "--calibration", video.with_name("cameras.toml")]
    duetcap("run", *cameras, "--no-open", "--listen", "127.0.0.1:0", "--record", tmp_path / "take.mcap")
    metadata, topics = read_take(tmp_path / "take.mcap")
    views = [view for view in topics["/views"] if view.camera == 0 and view.pixels]
    columns = [metadata["joints"].split(",").index(joint) for joint in score.JOINTS]
    ours = np.array([view.pixels for view in views]).reshape(len(views), -1, 2)[:, columns]

    theirs, _ = peer.track(shared / "bench/pose_full.task", video)
    times, _ = score.read_joints(video.with_name("truth.csv"))
    frames = np.round([(view.time - views[0].time) / np.diff(times).mean() for view in views]).astype(int)
    widths = 2 * np.linalg.norm([view.crop[2:] for view in views], axis=1)
    # A show drops frames while it starts, so the first view's frame is whichever fits.
    starts = range(len(theirs) - frames[-1])
    gaps = min((score.norm(ours - theirs[start + frames]) / widths[:, None] for start in starts), key=np.nanmean)
    # Crops and refinement differ, and MediaPipe smooths, so bounds are in heat-map cells: 1/64 of the crop.
    assert len(views) >= 5
    assert np.median(gaps) < 1 / 64
    assert np.median(gaps, axis=0).max() < 1.5 / 64


def test_real_footage_with_a_swapped_view_meets_its_targets(binary, shared):
    subprocess.run(
        [sys.executable, BENCH / "accept.py", "real", "--bin", binary, "--data", shared / "real"], check=True
    )


def test_at_a_desk_the_upper_body_tracks_and_the_legs_rest(duetcap, shared, tmp_path):
    desk = shared / "real/desk"
    cameras = ["--camera", desk / "cam_1.mp4", "--camera", desk / "cam_2.mp4"]
    duetcap("track", *cameras, "--calibration", desk / "camera_array.toml", "-o", tmp_path / "joints.csv")
    _, joints = score.read_joints(tmp_path / "joints.csv")
    joints = joints[10:]
    assert np.isfinite(joints).all()
    shoulders = score.norm(joints[:, 0] - joints[:, 6])
    assert 0.28 < np.median(shoulders) < 0.45
    assert np.std(shoulders) < 0.03
    for hip in (3, 9):
        assert np.percentile(score.norm(joints[:, hip + 2] - joints[:, hip]) / np.median(shoulders), 10) > 1.8
        assert np.median(joints[:, hip, 2] - joints[:, hip + 2, 2]) > 0.6


def test_the_oldest_runtime_that_the_manual_names_gives_the_same_joints(duetcap, shared, tmp_path):
    assets, scene = tmp_path / "assets", shared / "real/balance"
    duetcap("assets", assets)
    package = Path(importlib.util.find_spec("onnxruntime").origin).parent
    shutil.copyfile(package / "capi/libonnxruntime.so.1.22.0", assets / "libonnxruntime.so.1")
    cameras = ["--camera", scene / "a.mp4", "--camera", scene / "b.mp4", "--calibration", scene / "cameras.toml"]
    duetcap("track", *cameras, "-o", tmp_path / "packaged.csv")
    duetcap("track", *cameras, "--assets", assets, "-o", tmp_path / "oldest.csv")
    packaged, oldest = (score.read_joints(tmp_path / name)[1] for name in ("packaged.csv", "oldest.csv"))
    assert np.nanmedian(score.norm(packaged - oldest)) < 0.01
