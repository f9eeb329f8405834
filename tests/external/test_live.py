"""A live show's streams and takes, read by other people's software."""

import json
import random
import socket
import subprocess
import time

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap_protobuf.decoder import DecoderFactory
from pythonosc.osc_packet import OscPacket
from scipy.spatial.transform import Rotation

import readers

CENTIMETRE = 0.01


@pytest.fixture
def show(binary, studio):
    """Starts the salsa scene as a live show, with more arguments."""
    started = []

    def start(*arguments):
        scene = studio / "salsa"
        cameras = ["--camera", scene / "a.mp4", "--camera", scene / "b.mp4", "--calibration", scene / "cameras.toml"]
        started.append(subprocess.Popen([binary, "run", *cameras, "--no-open", "--listen", "127.0.0.1:0", *arguments]))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


class Port:
    """A loopback port that keeps the OSC messages that reach it."""

    def __init__(self):
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.bind(("127.0.0.1", 0))
        self.socket.setblocking(False)
        self.address = f"127.0.0.1:{self.socket.getsockname()[1]}"
        self.messages = []

    def drain(self):
        while True:
            try:
                datagram = self.socket.recv(65536)
            except BlockingIOError:
                return
            assert len(datagram) <= 1500
            self.messages += [(timed.message.address, timed.message.params) for timed in OscPacket(datagram).messages]

    def frames(self):
        """The bones of each VMC frame."""
        frames = [{}]
        for address, values in self.messages:
            if address == "/VMC/Ext/Bone/Pos":
                frames[-1][values[0]] = values[1:]
            elif address == "/VMC/Ext/T":
                frames.append({})
        return frames[:-1]


def listen(process, *ports):
    while process.poll() is None:
        time.sleep(0.02)
        for port in ports:
            port.drain()
    assert process.returncode == 0
    for port in ports:
        port.drain()


def read_take(path):
    """The metadata, and each topic's messages."""
    with path.open("rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
        topics = {}
        for _, channel, _, message in reader.iter_decoded_messages(log_time_order=False):
            topics.setdefault(channel.topic, []).append(message)
        return next(reader.iter_metadata()).metadata, topics


def dancer_joints(metadata, skeletons):
    points = np.array([skeleton.joints for skeleton in skeletons]).reshape(len(skeletons), -1, 3)
    return dict(zip(metadata["joints"].split(","), points.swapaxes(0, 1)))


@pytest.mark.parametrize("avatar", ["Godette_vrm0.vrm", "no_skin_vrm1.vrm"])
def test_vmc_puts_a_vrm_where_ours_is(show, duetcap, shared, tmp_path, avatar):
    avatar, take, normalised, raw = shared / "avatars" / avatar, tmp_path / "take.mcap", Port(), Port()
    receivers = ["--vmc", f"warudo@{normalised.address}", "--vmc", f"evmc4u@{raw.address}"]
    listen(show("--avatar", avatar, "--record", take, *receivers), normalised, raw)
    assert ("/VMC/Ext/OK", [1, 3, 0, 1]) in raw.messages

    metadata, topics = read_take(take)
    times = np.array([skeleton.time for skeleton in topics["/skeleton"]])
    duetcap("export", take, "--avatar", avatar, "--fps", "240", "-o", tmp_path / "ours.bvh")
    nodes = readers.assimp(tmp_path / "ours.bvh", CENTIMETRE)
    first_row = min(times[0], *(view.time for view in topics["/views"] if view.camera == 0))
    rows = first_row + np.arange(len(nodes["Hips"])) / 240
    ours = {
        joint: np.stack([np.interp(times, rows, axis) for axis in nodes[bone].T], axis=1)
        for joint, bone in readers.UNITY.items()
    }

    for form, port in [("normalised", normalised), ("raw", raw)]:
        (tmp_path / "frames.json").write_text(json.dumps(port.frames()))
        found = readers.pick(readers.node("vmc", avatar, tmp_path / "frames.json", form), readers.VRM)
        assert len(found["left_hip"]) == len(times) > 50
        assert readers.worst_distance(found, ours) < CENTIMETRE, form
        # Each of the avatar's limbs follows the dancer's limb of the same side.
        assert np.median(readers.limb_angles(found, dancer_joints(metadata, topics["/skeleton"])), axis=1).max() < 8


def test_vrchat_trackers_follow_the_dancer(show, tmp_path):
    port = Port()
    listen(show("--record", tmp_path / "take.mcap", "--vrchat", port.address), port)
    metadata, topics = read_take(tmp_path / "take.mcap")
    joints = dancer_joints(metadata, [skeleton for skeleton in topics["/skeleton"] if skeleton.seen_by])
    unity = {name: points[:, [0, 2, 1]] * [-1, 1, -1] for name, points in joints.items()}

    def sent(name):
        return np.array([values for address, values in port.messages if address == f"/tracking/trackers/{name}"])

    assert np.abs(sent("2/position") - unity["left_ankle"]).max() < 1e-4
    thighs = Rotation.from_euler("zxy", sent("5/rotation")[:, [2, 0, 1]], degrees=True).apply([0, -1, 0])
    spans = unity["left_knee"] - unity["left_hip"]
    assert np.median((thighs * spans).sum(axis=1) / np.linalg.norm(spans, axis=1)) > np.cos(np.radians(8))


def test_python_reads_a_take_with_video(show, tmp_path):
    before = time.time_ns()
    listen(show("--record", tmp_path / "take.mcap", "--record-video"))
    metadata, topics = read_take(tmp_path / "take.mcap")
    assert metadata["version"] == "1"
    assert before < int(metadata["start_unix_ns"]) < time.time_ns()
    assert [camera.name for camera in topics["/calibration"][0].cameras] == ["a", "b"]
    assert {view.camera for view in topics["/views"]} == {picture.camera for picture in topics["/pictures"]} == {0, 1}
    assert topics["/pictures"][0].jpeg.startswith(b"\xff\xd8")
    assert 1.2 < np.median(dancer_joints(metadata, topics["/skeleton"])["head"][:, 2]) < 1.8


@pytest.mark.parametrize("seed", range(5))
def test_python_reads_a_killed_take(show, tmp_path, seed):
    port = Port()
    process = show("--record", tmp_path / "take.mcap", "--vmc", port.address)
    wanted = random.Random(seed).randrange(90, 200)
    while len(port.frames()) < wanted:
        assert process.poll() is None
        time.sleep(0.005)
        port.drain()
    process.kill()
    process.wait()
    port.drain()
    sent = [values[0] for address, values in port.messages if address == "/VMC/Ext/T"]
    kept = read_take(tmp_path / "take.mcap")[1]["/skeleton"]
    assert sent[-1] - sent[len(kept) - 1] < 1
