"""A show on loopback, for measuring from outside: MJPEG cameras, a VMC receiver and a browser. Linux only."""

import contextlib
import http.client
import json
import random
import re
import socket
import struct
import subprocess
import threading
import time
import urllib.request
from collections.abc import Mapping
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[2]
SCENE = REPOSITORY / "studio" / "salsa"
BINARY = REPOSITORY / "target" / "release" / "duetcap"
VIEWER_STREAM = "/rerun.sdk_comms.v1alpha1.MessageProxyService/ReadMessages"
GRPC = {"Content-Type": "application/grpc-web"}
SO_TIMESTAMPNS = 35
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def jpegs(video: Path, *options: str) -> list[bytes]:
    """Every frame of a video, as a webcam would compress it."""
    command = ["ffmpeg", "-v", "error", "-i", str(video), *options, "-q:v", "5", "-f", "mjpeg", "-"]
    return [b"\xff\xd8" + frame for frame in subprocess.check_output(command).split(b"\xff\xd8")[1:]]


class Camera:
    """Serves frames in a loop. `fault` is None, "unplugged", "frozen" or "corrupt"."""

    def __init__(self, frames: list[bytes], rate: float, start: float) -> None:
        self.frames, self.rate, self.start = frames, rate, start
        self.fault: str | None = None
        self.sent: list[float] = []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}/video"
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self) -> None:
        while True:
            threading.Thread(target=self.serve, args=(self.listener.accept()[0],), daemon=True).start()

    def serve(self, client: socket.socket) -> None:
        with client, contextlib.suppress(OSError):
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            client.recv(4096)
            if self.fault != "unplugged":
                client.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=frame\r\n\r\n")
            while self.fault != "unplugged":
                index = int((time.time() - self.start) * self.rate) + 1
                time.sleep(max(0.0, self.start + index / self.rate - time.time()))
                frame = self.frames[index % len(self.frames)]
                if self.fault == "corrupt":
                    frame = frame[: random.randrange(2, 2000)] + random.randbytes(20_000)
                if self.fault != "frozen":
                    head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(frame)
                    self.sent.append(time.time())
                    client.sendall(head + frame + b"\r\n")


def cameras(rate: float) -> list[Camera]:
    """The scene's two cameras, the second half a frame after the first, as they were filmed."""
    videos, start = [jpegs(SCENE / name) for name in ("a.mp4", "b.mp4")], time.time()
    return [Camera(frames, rate, start + index / rate / 2) for index, frames in enumerate(videos)]


class Receiver:
    """Notes, for each VMC frame, when the kernel received it and the time that it carries."""

    def __init__(self) -> None:
        self.frames: list[tuple[float, float]] = []
        self.socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.socket.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        self.socket.bind(("127.0.0.1", 0))
        threading.Thread(target=self.receive, daemon=True).start()

    def receive(self) -> None:
        mark = b"/VMC/Ext/T\0\0,f\0\0"
        while True:
            datagram, extras, _, _ = self.socket.recvmsg(2048, 64)
            if (at := datagram.find(mark)) >= 0:
                seconds, nanoseconds = struct.unpack("qq", extras[0][2])
                self.frames.append((seconds + nanoseconds / 1e9, struct.unpack_from(">f", datagram, at + len(mark))[0]))


class Show:
    """`duetcap run` on some cameras with the scene's calibration, up to its first pose."""

    def __init__(self, binary: Path, feeds: list[Camera], folder: Path, *flags: str) -> None:
        # Live frames are stamped as they arrive, so the cameras' clocks already agree.
        calibration, self.log = folder / "cameras.toml", folder / "show.log"
        calibration.write_text(re.sub("time_offset.*", "", (SCENE / "cameras.toml").read_text()))
        self.vmc, self.viewer_frozen = Receiver(), False
        self.received = {"viewer": 0, "console": 0}
        command = [str(binary), "run", "--no-open", "--listen", "127.0.0.1:0", "--calibration", str(calibration)]
        command += [f"--camera={feed.url}" for feed in feeds]
        command += ["--vmc", f"127.0.0.1:{self.vmc.socket.getsockname()[1]}", *flags]
        self.started = time.time()
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, stderr=log)
        while not (self.vmc.frames and (address := re.search(r"console is at http://([\d.:]+)", self.log.read_text()))):
            if self.process.poll() is not None:
                raise SystemExit(self.log.read_text())
            time.sleep(0.05)
        self.address = address[1]

    def get(self, path: str) -> bytes:
        with DIRECT.open(f"http://{self.address}{path}", timeout=10) as response:
            return bytes(response.read())

    def status(self) -> Any:
        return json.loads(self.get("/api/status"))

    def open_browser(self) -> None:
        """Asks for what an open console does: the 3D view's stream, the status and both previews."""
        threading.Thread(target=self.watch_viewer, daemon=True).start()
        threading.Thread(target=self.watch_console, daemon=True).start()
        time.sleep(2)
        if not all(self.received.values()):
            raise SystemExit(f"the show did not answer as it would a browser: {self.received} bytes")

    def watch_viewer(self) -> None:
        while self.process.poll() is None:
            with contextlib.suppress(OSError, http.client.HTTPException):
                stream = DIRECT.open(urllib.request.Request(f"http://{self.address}{VIEWER_STREAM}", bytes(5), GRPC))
                while parcel := stream.read1(1 << 20):
                    self.received["viewer"] += len(parcel)
                    while self.viewer_frozen:
                        time.sleep(0.1)
            time.sleep(1)

    def watch_console(self) -> None:
        while self.process.poll() is None:
            with contextlib.suppress(OSError, http.client.HTTPException):
                paths = ("/api/status", "/api/picture?camera=0", "/api/picture?camera=1")
                self.received["console"] += sum(len(self.get(path)) for path in paths)
            time.sleep(0.1)

    def decoders(self) -> list[int]:
        """Its ffmpeg processes. A child that has yet to become ffmpeg shares its parent's memory."""
        lists = Path(f"/proc/{self.process.pid}/task").glob("*/children")
        children = [child for text in map(read_or_nothing, lists) for child in text.split()]
        return [int(child) for child in children if read_or_nothing(Path(f"/proc/{child}/comm")) == "ffmpeg\n"]

    def megabytes(self, kind: str) -> float:
        """Memory of the program and its decoders: "Rss" for all that is resident, "Anonymous" for the allocated."""
        texts = [read_or_nothing(Path(f"/proc/{pid}/smaps_rollup")) for pid in (self.process.pid, *self.decoders())]
        return sum(int(size) for text in texts for size in re.findall(rf"\n{kind}: +(\d+)", text)) * 1024 / 1e6

    def stop(self) -> float:
        """Ends the show, and returns the seconds that took."""
        start = time.time()
        self.process.terminate()
        if self.process.wait(10) != 0:
            raise SystemExit(self.log.read_text())
        return time.time() - start


def read_or_nothing(path: Path) -> str:
    """A file in /proc, which goes when its process or thread does."""
    try:
        return path.read_text()
    except OSError:
        return ""


def report(figures: dict[str, float], limits: Mapping[str, float]) -> None:
    """Prints the figures, and exits with 1 if one is over its limit."""
    print(json.dumps({name: round(value, 3) for name, value in figures.items()}, indent=1))
    missed = [f"{name} {figures[name]:.4g} > {limit}" for name, limit in limits.items() if not figures[name] <= limit]
    print("missed: " + ", ".join(missed) if missed else "all targets met")
    raise SystemExit(bool(missed))
