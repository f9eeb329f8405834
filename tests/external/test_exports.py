"""Exported files, read by other people's software."""

import subprocess

import numpy as np
import pytest
import readers

CENTIMETRE = 0.01


def outputs(folder, formats):
    return [part for extension in formats for part in ("-o", folder / f"dance.{extension}")]


def animate(duetcap, shared, folder, avatar, formats):
    """Our own joints of an avatar that breakdances, with the same motion in other formats beside them."""
    motion = shared / "motions/85_14_breakdance.bvh"
    duetcap("animate", avatar, "--motion", motion, "--fps", "30", *outputs(folder, ["csv", *formats]))
    ours = readers.csv(folder / "dance.csv")
    assert np.ptp(ours["left_ankle"][:, 2]) > 0.3
    return ours


@pytest.mark.parametrize("avatar", ["woman.glb", "Rogue.glb", "Godette_vrm0.vrm", "gene/Gene_light.pmx"])
def test_assimp_finds_our_joints_in_bvh_and_glb(duetcap, shared, tmp_path, avatar):
    ours = animate(duetcap, shared, tmp_path, shared / "avatars" / avatar, ["bvh", "glb"])
    assert readers.node("validate", tmp_path / "dance.glb") == []
    for extension, scale in [("bvh", CENTIMETRE), ("glb", 1.0)]:
        nodes = readers.assimp(tmp_path / f"dance.{extension}", scale).values()
        for joint, places in ours.items():
            assert min(np.linalg.norm(node - places, axis=1).max() for node in nodes) < CENTIMETRE, (extension, joint)


@pytest.mark.parametrize("avatar", ["Godette_vrm0.vrm", "no_skin_vrm1.vrm"])
def test_three_vrm_plays_our_vrma(duetcap, shared, tmp_path, avatar):
    avatar = shared / "avatars" / avatar
    ours = animate(duetcap, shared, tmp_path, avatar, ["vrma"])
    assert readers.node("validate", tmp_path / "dance.vrma") == []
    frames = readers.node("vrma", avatar, tmp_path / "dance.vrma", len(ours["left_hip"]))
    assert readers.worst_distance(readers.pick(frames, readers.VRM), ours) < CENTIMETRE


def test_a_rigged_mesh_is_a_valid_glb_and_vrm(duetcap, shared, tmp_path):
    duetcap("rig", shared / "meshes/humanoid/makehuman_a.obj", *outputs(tmp_path, ["glb", "vrm"]))
    for extension in ("glb", "vrm"):
        assert readers.node("validate", tmp_path / f"dance.{extension}") == []


def test_mmd_parser_finds_our_joints_in_a_vmd_made_for_the_model(duetcap, shared, tmp_path):
    model = shared / "avatars/gene/Gene_light.pmx"
    ours = animate(duetcap, shared, tmp_path, model, ["vmd"])
    frames = readers.node("vmd", model, tmp_path / "dance.vmd")
    assert readers.worst_distance(readers.pick(frames, readers.MMD), ours) < CENTIMETRE
    for side, joint in [("左", "left_ankle"), ("右", "right_ankle")]:
        targets = np.array([frame[f"{side}足ＩＫ"] for frame in frames])
        assert np.linalg.norm(targets - ours[joint], axis=1).max() < CENTIMETRE


@pytest.fixture
def tracked(duetcap, studio, tmp_path):
    """Tracks the salsa scene into these formats, and gives the dancer's joints."""

    def track(*formats):
        duetcap("track", *readers.salsa(studio, tmp_path), *outputs(tmp_path, ["csv", *formats]))
        return readers.csv(tmp_path / "dance.csv")

    return track


def test_every_format_of_a_tracked_dance_shows_the_same_dance(tracked, shared, tmp_path):
    dancer = tracked("bvh", "glb", "vrma", "vmd", "trc", "rrd")
    for extension in ("glb", "vrma"):
        assert readers.node("validate", tmp_path / f"dance.{extension}") == []

    nodes = readers.assimp(tmp_path / "dance.bvh", CENTIMETRE)
    bvh = {joint: nodes[bone] for joint, bone in readers.UNITY.items()}
    glb = readers.assimp(tmp_path / "dance.glb").values()
    for joint, places in bvh.items():
        assert min(np.linalg.norm(node - places, axis=1).max() for node in glb) < CENTIMETRE, joint
    assert np.nanmedian(readers.limb_angles(bvh, dancer), axis=1).max() < 6

    # This VMD is for no model in particular, and models differ in how their arms slope at rest.
    frames = readers.node("vmd", shared / "avatars/gene/Gene_light.pmx", tmp_path / "dance.vmd")
    assert np.nanmedian(readers.limb_angles(readers.pick(frames, readers.MMD), dancer), axis=1).max() < 12

    subprocess.run(["rerun", "analytics", "disable"], check=True, capture_output=True)
    subprocess.run(["rerun", "rrd", "verify", tmp_path / "dance.rrd"], check=True)


def test_opensim_reads_our_trc(tracked, tmp_path):
    import opensim

    dancer = tracked("trc")
    table = opensim.TimeSeriesTableVec3(str(tmp_path / "dance.trc"))
    assert table.getTableMetaDataAsString("Units") == "m"
    assert np.allclose(np.diff(table.getIndependentColumn()), 1 / 30, atol=1e-5)
    for joint, ours in dancer.items():
        side, part = joint.split("_")
        column = table.getDependentColumn(side[0].upper() + part.title())
        found = np.array([column[row].to_numpy() for row in range(table.getNumRows())])
        np.testing.assert_allclose(found[:, [2, 0, 1]], ours, atol=1e-3)
