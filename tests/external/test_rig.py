"""Automatic rigs of other people's meshes. With -s, the error of each is printed."""

import json
import struct

import numpy as np
import pytest
import readers
from scipy.spatial.transform import Rotation

MIXAMO = readers.names(("Left", "Right"), ("Arm", "ForeArm", "Hand", "UpLeg", "Leg", "Foot"))


def suffixed(pattern, bones):
    return {
        f"{side}_{part}": pattern.format(bone, side[0])
        for side in readers.SIDES
        for part, bone in zip(readers.PARTS, bones.split(), strict=True)
    }


# Each character's own joints, as node names or indices, and the mean error allowed in % of height.
CHARACTERS = {
    "woman.glb": (MIXAMO, 1.5),
    "man_meshopt_webp.glb": (MIXAMO, 1.5),
    "mannequin.glb": (suffixed("{}_{}", "upperarm lowerarm hand thigh calf foot"), 1.5),
    "Godette_vrm0.vrm": (readers.VRM, 1.5),
    "CesiumMan.glb": (dict(zip(MIXAMO, [16, 17, 18, 7, 8, 9, 13, 14, 15, 3, 4, 5], strict=True)), 2.5),
    "cool_loops_vrm0.vrm": (readers.VRM, 3),
    "Rogue.glb": (suffixed("{}.{}", "upperarm lowerarm wrist upperleg lowerleg foot"), 6),
}


def artists_joints(path, nodes_of_joints):
    data = path.read_bytes()
    scene = json.loads(data[20 : 20 + struct.unpack_from("<I", data, 12)[0]])
    nodes = scene["nodes"]
    parents = {child: index for index, node in enumerate(nodes) for child in node.get("children", [])}
    named = {node.get("name"): index for index, node in enumerate(nodes)}
    if vrm := scene.get("extensions", {}).get("VRM"):
        named = {bone["bone"]: bone["node"] for bone in vrm["humanoid"]["humanBones"]}

    def world(index):
        node, local = nodes[index], np.eye(4)
        local[:3, :3] = Rotation.from_quat(node.get("rotation", [0, 0, 0, 1])).as_matrix() * node.get("scale", 1)
        local[:3, 3] = node.get("translation", 0)
        if "matrix" in node:
            local = np.reshape(node["matrix"], (4, 4)).T
        return world(parents[index]) @ local if index in parents else local

    return {joint: world(named.get(node, node))[:3, 3] for joint, node in nodes_of_joints.items()}


@pytest.mark.parametrize("character", CHARACTERS)
def test_joints_are_near_the_artists(duetcap, shared, tmp_path, character):
    nodes, allowed = CHARACTERS[character]
    duetcap("rig", shared / "avatars" / character, "-o", tmp_path / "rig.json")
    found = json.loads((tmp_path / "rig.json").read_text())["joints"]
    height = found["head_top"][1] - found["left_toe"][1]
    truth = artists_joints(shared / "avatars" / character, nodes)
    errors = [100 * np.linalg.norm(found[joint] - place) / height for joint, place in truth.items()]
    print(f"{character}: mean {np.mean(errors):.2f} %, worst {np.max(errors):.2f} %")
    assert np.mean(errors) < allowed


@pytest.mark.parametrize(("animal", "least_tips"), [("horse", 6), ("snake", 1), ("spider", 8)])
def test_an_animal_gets_a_plain_tree_with_a_branch_for_each_limb(duetcap, shared, tmp_path, animal, least_tips):
    duetcap("rig", shared / f"meshes/other/model-{animal}.glb", "-o", tmp_path / "rig.json", tmp_path / "rig.glb")
    parents = json.loads((tmp_path / "rig.json").read_text())["parents"]
    assert "pelvis" not in parents
    assert least_tips <= len(parents.keys() - parents.values()) <= least_tips + 4
    assert readers.node("validate", tmp_path / "rig.glb") == []


@pytest.mark.parametrize("mesh", ["humanoid/sintel_t.obj", "humanoid/mannequin_t.stl", "other/zombie_tpose.ply"])
def test_a_rigged_humanoid_is_valid_gltf(duetcap, shared, tmp_path, mesh):
    outputs = [tmp_path / "rig.glb", tmp_path / "rig.vrm"]
    duetcap("rig", shared / "meshes" / mesh, "-o", *outputs)
    assert [readers.node("validate", output) for output in outputs] == [[], []]
