"""Other people's characters and motions, through the whole product."""

import numpy as np
import pytest
import readers

# Built like a person, so that their legs can point as the dancer's do.
PEOPLE = [
    "avatars/CesiumMan.glb",
    "avatars/gene/Gene_light.pmx",
    "avatars/man_meshopt_webp.glb",
    "avatars/mannequin.glb",
    "avatars/woman.glb",
    "meshes/humanoid/makehuman_a.obj",
    "meshes/humanoid/man_t.obj",
    "meshes/humanoid/mannequin_t.stl",
    "meshes/humanoid/sintel_t.obj",
    "meshes/humanoid/woman_a_zup_cm.ply",
]
# With short legs or wide hips, where leg IK must turn them to keep the feet planted.
CARICATURES = [
    "avatars/Godette_vrm0.vrm",
    "avatars/Rogue.glb",
    "avatars/cool_loops_vrm0.vrm",
    "avatars/no_skin_vrm1.vrm",
]
ARMS = [index for index, (start, _) in enumerate(readers.LIMBS) if start.endswith(("shoulder", "elbow"))]


@pytest.fixture(scope="module")
def salsa(duetcap, studio, tmp_path_factory):
    """A take of the salsa scene, and the dancer's joints in it."""
    folder, scene = tmp_path_factory.mktemp("salsa"), studio / "salsa"
    cameras = ["--camera", scene / "a.mp4", "--camera", scene / "b.mp4", "--calibration", scene / "cameras.toml"]
    duetcap("run", *cameras, "--no-open", "--listen", "127.0.0.1:0", "--record", folder / "take.mcap")
    duetcap("export", folder / "take.mcap", "--fps", "30", "-o", folder / "dancer.csv")
    return folder / "take.mcap", readers.csv(folder / "dancer.csv")


@pytest.mark.parametrize("character", PEOPLE + CARICATURES)
def test_every_character_dances_the_salsa(duetcap, shared, salsa, tmp_path, character):
    take, dancer = salsa
    outputs = [tmp_path / f"dance.{extension}" for extension in ("bvh", "glb", "vrma")]
    duetcap("export", take, "--fps", "30", "--avatar", shared / character, *(f"--output={path}" for path in outputs))
    for model in outputs[1:]:
        assert readers.node("validate", model) == []

    nodes = readers.assimp(outputs[0])
    angles = readers.limb_angles({joint: nodes[bone] for joint, bone in readers.UNITY.items()}, dancer)
    assert np.nanmax(angles if character in PEOPLE else angles[ARMS]) < 3
    assert np.nanmean(angles) < 3


@pytest.mark.parametrize("motion", ["motions/05_04_ballet.bvh", "avatars/gene/motion/stand.vmd"])
@pytest.mark.parametrize("character", ["avatars/woman.glb", "avatars/gene/Gene_light.pmx", "avatars/Godette_vrm0.vrm"])
def test_a_motion_plays_upright_on_the_floor(duetcap, shared, tmp_path, character, motion):
    duetcap("animate", shared / character, "--motion", shared / motion, "-o", tmp_path / "dance.csv")
    heights = {joint: places[:, 2] for joint, places in readers.csv(tmp_path / "dance.csv").items()}
    lower_ankle = np.minimum(heights["left_ankle"], heights["right_ankle"])
    assert lower_ankle.min() > 0.02
    assert np.median(lower_ankle) < 0.2
    assert (heights["left_shoulder"] > heights["left_hip"]).all()
