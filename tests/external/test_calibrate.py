"""Other tools' calibrations load, aniposelib loads ours, and no studio scene raises a false alarm."""

import tomllib

import numpy as np
import pytest
from aniposelib.cameras import CameraGroup

SCENES = ["ballet", "breakdance", "indian", "salsa"]


def cameras(folder, names=("a", "b")):
    return [word for name in names for word in ("--camera", folder / f"{name}.mp4")]


def joint(path, name):
    table = np.genfromtxt(path, delimiter=",", names=True)
    return np.column_stack([table[f"{name}_{axis}"] for axis in "xyz"])


def test_aniposelib_triangulates_with_our_calibration(duetcap, studio, tmp_path):
    scene, ours = studio / "ballet", tmp_path / "cameras.toml"
    duetcap("calibrate", *cameras(scene), "--height", "1.725", "-o", ours)
    true, found = (CameraGroup.load(str(path)) for path in (scene / "cameras.toml", ours))
    assert found.get_names() == ["a", "b"]
    wrist = joint(scene / "truth.csv", "left_wrist")
    points = found.triangulate(true.project(wrist))
    assert np.abs(points[:, 2] - wrist[:, 2]).mean() < 0.06


def test_anipose_millimetres_give_the_same_dance(duetcap, shared, studio, tmp_path):
    scene, joints = studio / "salsa", tmp_path / "joints.csv"
    duetcap("track", *cameras(scene), "--calibration", shared / "calibrations/anipose/salsa_mm.toml", "-o", joints)
    error = joint(joints, "left_knee") - joint(scene / "truth.csv", "left_knee")
    assert np.linalg.norm(error[15:], axis=1).mean() < 0.07


@pytest.mark.parametrize("name", ["Calib_qca_old", "Calib_scene", "Pose2Sim_cameras"])
def test_pose2sim_files_track_their_own_footage(duetcap, shared, tmp_path, name):
    scene, joints = shared / "real/balance", tmp_path / "joints.csv"
    path = shared / f"calibrations/pose2sim/{name}.toml"
    duetcap("track", *cameras(scene), "--calibration", path, "--use-cameras", "1,2", "-o", joints)
    error = joint(joints, "left_shoulder")[30:90] - joint(scene / "truth.csv", "left_shoulder")[30:90]
    assert np.linalg.norm(error, axis=1).mean() < 0.15


@pytest.mark.parametrize("name", ["camera_array_2cam", "camera_array_4cam", "camera_array_large", "legacy_config_2cam"])
def test_caliscope_files_give_their_lenses(duetcap, shared, studio, tmp_path, name):
    path, ours = shared / f"calibrations/caliscope/{name}.toml", tmp_path / "cameras.toml"
    tables = tomllib.loads(path.read_text())
    theirs = [item for item in tables.get("cameras", tables).values() if isinstance(item, dict) and "matrix" in item]
    chosen = ",".join(f"cam_{table['cam_id']}" for table in theirs[:2])
    duetcap("calibrate", *cameras(studio / "ballet"), "--lenses", path, "--use-cameras", chosen, "-o", ours)
    focal = tomllib.loads(ours.read_text())["cam_1"]["matrix"][0][0]
    assert focal == pytest.approx(theirs[1]["matrix"][0][0] * 1280 / theirs[1]["size"][0])


def test_a_caliscope_world_is_put_upright_from_a_seated_man(duetcap, shared, tmp_path):
    scene, joints = shared / "real/desk", tmp_path / "joints.csv"
    duetcap("track", *cameras(scene, ("cam_1", "cam_2")), "--calibration", scene / "camera_array.toml", "-o", joints)
    neck = np.nanmedian(joint(joints, "head") - joint(joints, "neck"), axis=0)
    assert neck[2] / np.linalg.norm(neck) > 0.85
    assert 1.0 < np.nanmedian(joint(joints, "head")[:, 2]) < 1.8


@pytest.mark.parametrize("scene", SCENES)
def test_no_false_alarm(duetcap, studio, tmp_path, scene):
    folder = studio / scene
    said = duetcap("track", *cameras(folder), "--calibration", folder / "cameras.toml", "-o", tmp_path / "joints.csv")
    assert not any(word in said for word in ("bumped", "moved", "levelled", "another order"))
