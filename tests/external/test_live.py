"""A live show's streams and takes, read by other people's software."""

import contextlib
import functools
import json
import random
import select
import socket
import subprocess
import time

import numpy as np
import pytest
import readers
from pythonosc.osc_packet import OscPacket
from scipy.spatial.transform import Rotation

CENTIMETRE = 0.01
# Seconds, enough for a machine that is busy with other work.
PATIENCE = 120


@pytest.fixture
def show(binary, studio, tmp_path):
    """Starts the salsa scene as a live show, with more arguments."""
    started = []

    def start(*arguments):
        cameras = readers.salsa(studio, tmp_path)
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
        # The usual buffer holds under a second of a show, and a busy machine can pause a test for longer.
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
        self.socket.bind(("127.0.0.1", 0))
        self.socket.setblocking(False)
        self.address = f"127.0.0.1:{self.socket.getsockname()[1]}"
        self.datagrams = []

    def drain(self):
        with contextlib.suppress(BlockingIOError):
            while True:
                self.datagrams.append(self.socket.recv(65536))
                assert len(self.datagrams[-1]) <= 1500

    @functools.cached_property
    def messages(self):
        """Parsed once the sender has ended, since parsing can be slower than the stream."""
        packets = map(OscPacket, self.datagrams)
        return [(timed.message.address, timed.message.params) for packet in packets for timed in packet.messages]

    def frames(self):
        """The bones of each VMC frame."""
        frames = [{}]
        for address, values in self.messages:
            if address == "/VMC/Ext/Bone/Pos":
                frames[-1][values[0]] = values[1:]
            elif address == "/VMC/Ext/T":
                frames.append({})
        return frames[:-1]


def receive(*ports):
    """Takes what has come, after waiting a moment if nothing has."""
    select.select([port.socket for port in ports], [], [], 0.05)
    for port in ports:
        port.drain()


def listen(process, *ports):
    while process.poll() is None:
        receive(*ports)
    assert process.returncode == 0
    receive(*ports)


def dancer_joints(metadata, skeletons):
    points = np.array([skeleton.joints for skeleton in skeletons]).reshape(len(skeletons), -1, 3)
    return dict(zip(metadata["joints"].split(","), points.swapaxes(0, 1), strict=True))


@pytest.mark.parametrize("avatar", ["Godette_vrm0.vrm", "no_skin_vrm1.vrm"])
def test_vmc_puts_a_vrm_where_ours_is(show, binary, shared, tmp_path, avatar):
    avatar, take, live = shared / "avatars" / avatar, tmp_path / "take.mcap", Port()

    def in_three_vrm(port, form):
        (tmp_path / "frames.json").write_text(json.dumps(port.frames()))
        return readers.pick(readers.node("vmc", avatar, tmp_path / "frames.json", form), readers.VRM)

    # Each of the avatar's limbs follows the dancer's limb of the same side.
    listen(show("--avatar", avatar, "--record", take, "--vmc", live.address), live)
    assert ("/VMC/Ext/OK", [1, 3, 0, 1]) in live.messages
    metadata, topics = readers.read_take(take)
    dancer = dancer_joints(metadata, topics["/skeleton"])
    found = {joint: places[: len(dancer[joint])] for joint, places in in_three_vrm(live, "normalised").items()}
    assert np.median(readers.limb_angles(found, dancer), axis=1).max() < 8

    # Playing the take gives the stream and a file of the very same poses.
    normalised, raw = Port(), Port()
    receivers = ["--vmc", f"warudo@{normalised.address}", "--vmc", f"evmc4u@{raw.address}"]
    export = [binary, "export", take, "--avatar", avatar, "--start", "3", "--end", "7", "-o", tmp_path / "ours.bvh"]
    listen(subprocess.Popen([*export, *receivers]), normalised, raw)
    nodes = readers.assimp(tmp_path / "ours.bvh", CENTIMETRE)
    for form, port in [("normalised", normalised), ("raw", raw)]:
        found = in_three_vrm(port, form)
        frames = len(found["left_hip"])
        ours = {joint: nodes[bone][-frames:] for joint, bone in readers.UNITY.items()}
        assert frames > 20
        assert readers.worst_distance(found, ours) < CENTIMETRE, form


def test_vrchat_trackers_follow_the_dancer(show, tmp_path):
    port = Port()
    listen(show("--record", tmp_path / "take.mcap", "--vrchat", port.address), port)
    metadata, topics = readers.read_take(tmp_path / "take.mcap")
    joints = dancer_joints(metadata, [skeleton for skeleton in topics["/skeleton"] if skeleton.seen_by])
    unity = {name: points[:, [0, 2, 1]] * [-1, 1, -1] for name, points in joints.items()}

    def sent(name):
        frames = [values for address, values in port.messages if address == f"/tracking/trackers/{name}"]
        return np.array(frames[: len(unity["head"])])

    assert np.abs(sent("2/position") - unity["left_ankle"]).max() < 1e-4
    thighs = Rotation.from_euler("zxy", sent("5/rotation")[:, [2, 0, 1]], degrees=True).apply([0, -1, 0])
    spans = unity["left_knee"] - unity["left_hip"]
    assert np.median((thighs * spans).sum(axis=1) / np.linalg.norm(spans, axis=1)) > np.cos(np.radians(8))


def test_python_reads_a_take_with_video(show, tmp_path):
    before = time.time_ns()
    listen(show("--record", tmp_path / "take.mcap", "--record-video"))
    metadata, topics = readers.read_take(tmp_path / "take.mcap")
    assert metadata["version"] == "1"
    assert before < int(metadata["start_unix_ns"]) < time.time_ns()
    assert [camera.name for camera in topics["/calibration"][0].cameras] == ["a", "b"]
    assert {view.camera for view in topics["/views"]} == {picture.camera for picture in topics["/pictures"]} == {0, 1}
    assert topics["/pictures"][0].jpeg.startswith(b"\xff\xd8")
    assert 1.2 < np.median(dancer_joints(metadata, topics["/skeleton"])["head"][:, 2]) < 1.8


@pytest.mark.parametrize("seed", range(5))
def test_python_reads_a_killed_take(show, tmp_path, seed):
    port = Port()
    process = show("--record", tmp_path / "take.mcap", "--vmc", port.address, "--repeat")
    wanted = random.Random(seed).randrange(90, 200)
    deadline = time.monotonic() + PATIENCE
    while sum(b"/VMC/Ext/T\0" in datagram for datagram in port.datagrams) < wanted:
        assert process.poll() is None and time.monotonic() < deadline
        receive(port)
    process.kill()
    process.wait()
    port.drain()
    sent = [values[0] for address, values in port.messages if address == "/VMC/Ext/T"]
    kept = readers.read_take(tmp_path / "take.mcap")[1]["/skeleton"]
    assert sent[-1] - sent[len(kept) - 1] < 1
