"""Joints as other people's software finds them: {name: array of frames by 3}, in duetcap's axes."""

import json
import subprocess
from pathlib import Path

import numpy as np
from mcap.reader import make_reader
from mcap_protobuf.decoder import DecoderFactory
from scipy.spatial.transform import Rotation

SIDES = ("left", "right")
PARTS = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")


def names(sides, bones):
    """Each of our twelve limb joints, and the bone that starts at it."""
    joints = [f"{side}_{part}" for side in SIDES for part in PARTS]
    return dict(zip(joints, [side + bone for side in sides for bone in bones], strict=True))


BONES = ("UpperArm", "LowerArm", "Hand", "UpperLeg", "LowerLeg", "Foot")
VRM = names(SIDES, BONES)
UNITY = names(("Left", "Right"), BONES)
MMD = names("左右", ("腕", "ひじ", "手首", "足", "ひざ", "足首"))
LIMBS = [(f"{side}_{PARTS[at]}", f"{side}_{PARTS[at + 1]}") for side in SIDES for at in (0, 1, 3, 4)]


def node(*arguments):
    return json.loads(subprocess.check_output(["node", Path(__file__).with_name("readers.js"), *map(str, arguments)]))


def pick(frames, bones):
    return {joint: np.array([frame[bone] for frame in frames]) for joint, bone in bones.items()}


def csv(path):
    table = np.genfromtxt(path, delimiter=",", names=True)
    return {joint: np.stack([table[f"{joint}_{axis}"] for axis in "xyz"], axis=1) for joint in VRM}


def assimp(path, scale=1.0):
    """Every node of an animated file whose channels have one key, or one on every frame."""
    dump = path.with_suffix(path.suffix + ".json")
    subprocess.run(["assimp", "export", path, dump, "-fassjson"], check=True, capture_output=True)
    scene = json.loads(dump.read_text(errors="replace"))
    channels = {channel["name"]: channel for channel in scene["animations"][0]["channels"]}
    frames = max(len(channel["rotationkeys"]) for channel in channels.values())
    places = {}

    def visit(item, parent):
        local = np.tile(np.reshape(item["transformation"], (4, 4)), (frames, 1, 1)).astype(float)
        if channel := channels.get(item["name"]):
            local[:, :3, 3] = [value for _, value in channel["positionkeys"]]
            quaternions = np.roll([value for _, value in channel["rotationkeys"]], -1, axis=1)
            local[:, :3, :3] = Rotation.from_quat(quaternions).as_matrix()
        world = parent @ local
        places[item["name"]] = world[:, [0, 2, 1], 3] * [scale, -scale, scale]
        for child in item.get("children", []):
            visit(child, world)

    visit(scene["rootnode"], np.eye(4))
    return places


def read_take(path):
    """The metadata, and each topic's messages."""
    with path.open("rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
        topics = {}
        for _, channel, _, message in reader.iter_decoded_messages(log_time_order=False):
            topics.setdefault(channel.topic, []).append(message)
        return next(reader.iter_metadata()).metadata, topics


def worst_distance(found, ours):
    return max(np.linalg.norm(found[joint] - ours[joint][: len(found[joint])], axis=1).max() for joint in VRM)


def limb_angles(found, ours):
    """Degrees between the two sets' directions of each limb, in each frame."""

    def directions(joints):
        spans = np.array([joints[end] - joints[start] for start, end in LIMBS])
        return spans / np.linalg.norm(spans, axis=2, keepdims=True)

    return np.degrees(np.arccos((directions(found) * directions(ours)).sum(axis=2).clip(-1, 1)))


def salsa(studio, folder):
    """The arguments for the salsa scene's first eight seconds, which are cut into a folder."""
    arguments = ["--calibration", studio / "salsa/cameras.toml"]
    for video in ("a.mp4", "b.mp4"):
        cut = ["ffmpeg", "-v", "error", "-y", "-i", studio / "salsa" / video, "-t", "8", "-c", "copy", folder / video]
        subprocess.run(cut, check=True)
        arguments += ["--camera", folder / video]
    return arguments
