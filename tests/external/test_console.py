"""The console's page, worked as an operator would in headless Chromium.

With CONSOLE_SHOTS=FOLDER, screenshots are left there. With CONSOLE_FROM_DISK=1, the page's files come from the
source folder and not from the program, so a change to them needs no build.
"""

import contextlib
import http.server
import os
import re
import shutil
import socket
import subprocess
import threading
import time
import tomllib
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from prometheus_client.parser import text_string_to_metric_families

PAGE = Path(__file__).resolve().parents[2] / "src/console/page"
LAPTOP = {"viewport": {"width": 1366, "height": 720}}
PHONE = {"viewport": {"width": 390, "height": 780}, "is_mobile": True, "has_touch": True, "device_scale_factor": 2}
# Milliseconds, enough for a machine that is busy with other work.
PATIENCE = 120_000
# Pixels. On a 14-inch laptop, capitals of this type are 10 mm high: over twice what 20/20 sight reads at 3 m.
READABLE = 62
MARKUP = "<img src=x onerror=alert(1)>"

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "these checks need Chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--enable-unsafe-swiftshader"])


@pytest.fixture
def run(binary, tmp_path):
    """Starts the program in an empty folder, with any config as duetcap.toml, and gives its process."""
    started = []

    def start(config="", port=0):
        if config:
            (tmp_path / "duetcap.toml").write_text(config)
        log = tmp_path / "log"
        with log.open("w") as file:
            command = [binary, "run", "--no-open", "--listen", f"127.0.0.1:{port}"]
            process = subprocess.Popen(command, cwd=tmp_path, stderr=file)
        started.append(process)
        while not (found := re.search(r"console is at (http://[\d.]+:(\d+)/)", log.read_text())):
            assert process.poll() is None, log.read_text()
            time.sleep(0.05)
        process.url, process.port = found.groups()
        return process

    yield start
    for process in started:
        process.terminate()
        process.wait()


@pytest.fixture
def visit(browser):
    """Opens a page, which must raise no error, break no policy and ask nothing of any other address."""
    contexts, faults = [], []

    def open_page(url, device=LAPTOP):
        contexts.append(browser.new_context(**device))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("dialog", faults.append)
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
        if os.environ.get("CONSOLE_FROM_DISK"):
            own_file = re.compile(re.escape(url) + r"(\w+\.(js|css))?$")
            page.route(
                own_file, lambda route: route.fulfill(path=PAGE / (route.request.url[len(url) :] or "index.html"))
            )
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def receiver():
    with socket.socket(type=socket.SOCK_DGRAM) as port:
        port.bind(("127.0.0.1", 0))
        port.settimeout(PATIENCE / 1000)
        yield port


@pytest.fixture
def serve():
    """Serves one answer at every path of a loopback port, and gives its URL."""
    servers = []

    def start(kind, write):
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200)
                self.send_header("Content-Type", kind)
                self.end_headers()
                write(self)

        servers.append(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}/"

    yield start
    for server in servers:
        server.shutdown()


def salsa(studio, name="a"):
    """The config of a calibrated show."""
    return f"""
        calibration = '{studio}/salsa/cameras.toml'
        height = 1.72
        repeat = true
        pose.quality = 'fast'
        camera = [{{ source = '{studio}/salsa/a.mp4', name = '{name}' }}, {{ source = '{studio}/salsa/b.mp4' }}]
    """


def shoot(page, name):
    if folder := os.environ.get("CONSOLE_SHOTS"):
        page.evaluate("scrollTo(0, 0)")
        page.screenshot(path=Path(folder) / f"{name}.png")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()


def pick(page, path):
    """Chooses a file in the picker, by typing its folder and clicking its name."""
    field = page.get_by_label("Folder or file")
    expect(field).not_to_have_value("")
    field.fill(str(path.parent))
    field.press("Enter")
    press(page, path.name)


def answer(page, text):
    page.locator("#question input").fill(text)
    page.keyboard.press("Enter")


def until(page, is_done):
    deadline = time.monotonic() + PATIENCE / 1000
    while not is_done():
        assert time.monotonic() < deadline
        page.wait_for_timeout(100)


def api(page, path):
    return page.request.get(f"{page.url}api/{path}").json()


def type_size(element, text=""):
    """The size of an element's type, or 0 unless it holds the text at that same moment."""
    size = "(element, text) => element.textContent.includes(text) * parseFloat(getComputedStyle(element).fontSize)"
    return element.evaluate(size, text)


def has_cameras(page, count):
    """Waits for the pictures and for the settings, which the page learns of separately."""
    expect(page.locator("figure")).to_have_count(count)
    expect(page.locator("#cameras > *")).to_have_count(count)


def recentres(page):
    """Tries to recentre, which is refused at a moment when no camera sees the dancer."""
    with page.expect_response("**/api/recentre") as response:
        press(page, "Recentre")
    return response.value.ok


def painted(canvas, colour):
    """How many of a canvas's pixels are near a colour."""
    return canvas.evaluate(
        """(canvas, colour) => {
          const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
          let count = 0;
          for (let at = 0; at < data.length; at += 4) {
            count += data[at + 3] > 200 && colour.every((value, channel) => Math.abs(data[at + channel] - value) < 25);
          }
          return count;
        }""",
        colour,
    )


def shows_both_sides(canvas):
    """Whether a body is drawn, with its blue left and its orange right."""
    return min(painted(canvas, [88, 176, 255]), painted(canvas, [255, 162, 77])) > 50


def test_a_newcomer_gets_from_nothing_to_a_saved_show(run, visit, studio, tmp_path, receiver):
    page = visit(run().url)
    expect(page.locator("#next")).to_contain_text("choose two cameras")
    shoot(page, "first-start")
    open_tab(page, "Show")
    page.get_by_label("Quality").select_option("Fast")
    open_tab(page, "Cameras")
    for number, video in enumerate(["a.mp4", "b.mp4"], 1):
        page.get_by_label("Add a camera").select_option("Video file…")
        pick(page, studio / "salsa" / video)
        has_cameras(page, number)
    for picture in page.locator("figure canvas").all():
        until(page, lambda picture=picture: shows_both_sides(picture))
    shoot(page, "cameras")

    open_tab(page, "Calibrate")
    page.get_by_label("Dancer’s height").fill("1.72")
    page.locator("#calibrate").click()
    expect(page.locator("#enlarge")).to_have_text("Shrink")
    until(page, lambda: type_size(page.locator("#prompt"), "Walk around") > READABLE)
    shoot(page, "prompt")
    expect(page.locator("#verdict")).to_contain_text(re.compile("good|Usable"), timeout=3 * PATIENCE)
    expect(page.locator("#stage")).to_be_visible()
    shoot(page, "verdict")

    press(page, "Next: avatar and outputs")
    address = f"127.0.0.1:{receiver.getsockname()[1]}"
    page.get_by_label("Address", exact=True).fill(address)
    press(page, "Add")
    assert receiver.recv(2048).startswith(b"#bundle")
    stage = page.locator("#stage canvas")
    until(page, lambda: shows_both_sides(stage))

    press(page, "Save show")
    expect(page.locator("#save")).to_have_text("Saved")
    saved = tomllib.loads((tmp_path / "duetcap.toml").read_text())
    assert (saved["height"], saved["output"]["vmc"], len(saved["camera"])) == (1.72, [f"vseeface@{address}"], 2)
    assert (tmp_path / saved["calibration"]).is_file()


def test_an_operator_runs_a_show(run, visit, studio, shared, tmp_path):
    page = visit(run(salsa(studio)).url)
    expect(page.locator("#state")).to_have_text("Tracking")
    for figure in page.locator("#figures dd").all():
        expect(figure).to_have_text(re.compile(r"\d"))
    press(page, "Record")
    press(page, "Hold pose")
    expect(page.locator("#state")).to_have_text("Pose held")
    press(page, "Hold pose")
    until(page, lambda: recentres(page))
    expect(page.locator("#save")).to_have_text("Save show")
    shoot(page, "show")

    # Opening the calibration again takes back the recentring.
    open_tab(page, "Calibrate")
    page.locator("#open-calibration").click()
    pick(page, studio / "salsa/cameras.toml")
    expect(page.locator("#save")).to_have_text("Saved")
    open_tab(page, "Show")

    press(page, "Open an avatar")
    pick(page, shared / "avatars/woman.glb")
    expect(page.locator("#stage-name")).to_have_text("woman")
    stage = page.locator("#stage canvas")
    page.get_by_label("Skin").check()
    until(page, lambda: not shows_both_sides(stage) and painted(stage, [150, 110, 90]) > 50)
    shoot(page, "skin")
    page.get_by_label("Skin").uncheck()

    press(page, "Stop take-001")
    expect(page.locator("#toast")).to_contain_text("take-001.mcap")
    assert (tmp_path / "takes/take-001.mcap").stat().st_size > 1000
    press(page, "Save the dancer")
    answer(page, "Ana")
    expect(page.locator("#toast")).to_contain_text("Ana.toml")
    press(page, "Open a dancer")
    press(page, "Ana.toml")
    expect(page.locator("#dancer")).to_contain_text("Ana")

    families = text_string_to_metric_families(page.request.get(f"{page.url}metrics").text())
    frames = next(family for family in families if family.name == "duetcap_camera_frames")
    assert frames.type == "counter" and [sample.labels["camera"] for sample in frames.samples] == ["a", "b"]


def test_turning_a_camera_asks_first_and_drops_the_calibration(run, visit, studio):
    page = visit(run(salsa(studio)).url)
    expect(page.locator("#state")).to_have_text("Tracking")
    open_tab(page, "Cameras")
    rotation = page.get_by_label("Rotation").last
    rotation.select_option("Turned right")
    press(page, "Cancel")
    expect(rotation).to_have_value("0")
    rotation.select_option("Turned right")
    press(page, "Change the cameras")
    expect(page.locator("figcaption").last).to_contain_text("720×1280")
    assert api(page, "config")["config"]["calibration"] is None
    expect(page.locator("figure").last).to_contain_text(re.compile("Not upright|Nobody"))


def test_live_cameras_check_the_raised_hand_and_count_down(run, visit, studio, serve):
    # By truth.csv, the dancer's left hand alone is raised in this frame.
    grab = ["-vf", "trim=start_frame=165,scale=640:-2", "-frames:v", "1", "-q:v", "2", "-f", "mjpeg", "-"]
    still = subprocess.check_output(["ffmpeg", "-v", "error", "-i", studio / "indian/a.mp4", *grab])

    def stream(handler):
        head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(still)
        with contextlib.suppress(OSError):
            while True:
                handler.wfile.write(head + still + b"\r\n")
                time.sleep(0.1)

    url = serve("multipart/x-mixed-replace; boundary=frame", stream)
    page = visit(run("countdown = 90").url)
    for number, name in enumerate(["front", "side"], 1):
        page.get_by_label("Add a camera").select_option("Network stream…")
        answer(page, url + name)
        has_cameras(page, number)
    page.get_by_label("Mirror").last.click()
    expect(page.locator("figure").first).to_contain_text("Left hand?")
    expect(page.locator("figure").last).to_contain_text("Right hand ✓")
    shoot(page, "mirrored")

    press(page, "Next: calibrate")
    page.locator("#calibrate").click()
    expect(page.locator("#enlarge")).to_have_text("Shrink")
    countdown = page.locator("#countdown")
    expect(countdown).to_have_text(re.compile(r"^\d+$"))
    first = int(countdown.text_content())
    until(page, lambda: 0 < int(countdown.text_content() or 0) < first)
    assert type_size(countdown) > 3 * READABLE and type_size(page.locator("#prompt")) > READABLE
    shoot(page, "countdown")


def test_an_absent_webcam_has_settings_and_a_warning(run, visit):
    page = visit(run("camera = [{ source = 'Absent front' }, { source = 'Absent side' }]").url)
    expect(page.locator("#state")).to_have_text("No pictures")
    expect(page.locator("#warnings li").first).to_contain_text("Check its cable")
    open_tab(page, "Cameras")
    page.get_by_label("Mode").first.select_option("640x480@60")
    page.get_by_label("Exposure").first.fill("8")
    page.get_by_label("Mirror").first.click()
    expected = {"mode": "640x480@60", "exposure": 8, "mirror": True}
    until(page, lambda: expected.items() <= api(page, "config")["config"]["camera"][0].items())
    shoot(page, "absent")


def test_the_keyboard_alone_makes_a_keyframe_file(run, visit, duetcap, tmp_path):
    page = visit(run().url)
    open_tab(page, "Poses")
    page.get_by_role("button", name="Start posing").press("Enter")
    expect(page.locator("#bone")).to_be_enabled()
    page.keyboard.press("k")
    while page.locator("#bone option:checked").text_content() != "leftUpperArm":
        page.keyboard.press("ArrowDown")
    rest = api(page, "scene")["moves"]
    for key in ["y", *["ArrowLeft"] * 9, "Shift+ArrowRight", "k", "x", "ArrowRight", "k", ",", "Delete"]:
        page.keyboard.press(key)
    expect(page.locator("#keys button")).to_have_text(["0 s", "0.5 s"])
    until(page, lambda: api(page, "scene")["moves"] != rest)
    shoot(page, "editor")

    page.keyboard.press("p")
    poses = set()
    until(page, lambda: poses.add(str(api(page, "scene")["moves"])) or len(poses) > 5)
    page.reload()
    open_tab(page, "Poses")
    expect(page.locator("#keys button")).to_have_count(2)
    expect(page.locator("#bone")).to_be_enabled()
    page.keyboard.press("s")
    answer(page, "腕 up")
    expect(page.locator("#toast")).to_contain_text("Saved")
    path = tmp_path / "keyframes/腕 up.keys.toml"
    keys = [(key["time"], key["rotations"]) for key in tomllib.loads(path.read_text())["key"]]
    assert keys == [(0, {"leftUpperArm": [0, 0, 0]}), (0.5, {"leftUpperArm": [0, -44, 0]})]
    duetcap("animate", "mannequin", "--motion", path, "-o", tmp_path / "arm.glb")

    press(page, "New")
    expect(page.locator("#keys button")).to_have_count(0)
    page.locator("#open-keyframes").click()
    press(page, path.name)
    expect(page.locator("#keys button")).to_have_count(2)
    press(page, "Back to the dancer")
    expect(page.locator("#bone")).to_be_disabled()


def test_a_phone_shows_everything_and_markup_stays_text(run, visit, studio):
    page = visit(run(salsa(studio, MARKUP)).url, PHONE)
    expect(page.locator("figcaption").first).to_contain_text(MARKUP)
    expect(page.locator("#state")).to_have_text("Tracking")
    for name in ["Show", "Cameras", "Poses", "Calibrate"]:
        open_tab(page, name)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"], name
        expect(page.locator("#record")).to_be_in_viewport()
        shoot(page, f"phone-{name.lower()}")
    page.locator("#calibrate").tap()
    expect(page.locator("#enlarge")).to_have_text("Shrink")
    shoot(page, "phone-prompt")
    press(page, "Cancel")
    expect(page.locator("#stage")).to_be_visible()
    assert page.locator("img[src=x]").count() == 0


def test_the_page_outlives_the_program(run, visit):
    first = run()
    page = visit(first.url)
    expect(page.locator("#state")).to_have_text("No cameras")
    first.terminate()
    first.wait()
    expect(page.locator("#state")).to_contain_text("does not answer")
    run(port=first.port)
    expect(page.locator("#state")).to_have_text("No cameras")


def test_a_token_is_asked_for_once_and_covers_the_viewer(run, visit, monkeypatch):
    monkeypatch.delenv("CONSOLE_FROM_DISK", raising=False)
    page = visit(run("console.token = 'a-long+secret&for=tests'").url, PHONE)
    page.get_by_label("Token").fill("wrong")
    press(page, "Open the console")
    expect(page.get_by_role("alert")).to_have_text("That is not the token.")
    shoot(page, "phone-login")
    page.get_by_label("Token").fill("a-long+secret&for=tests")
    press(page, "Open the console")
    expect(page.locator("#state")).to_have_text("No cameras")
    assert page.evaluate("fetch('viewer/').then((answer) => answer.status)") == 200


def test_another_origin_s_page_gets_no_picture_and_gives_no_command(run, visit, browser, studio, serve):
    url = run(salsa(studio)).url
    page = visit(url)
    expect(page.locator("#state")).to_have_text("Tracking")

    show_picture = """url => {
      const picture = Object.assign(new Image(), { src: `${url}api/picture?camera=0` });
      return picture.decode().then(() => true, () => false);
    }"""
    with browser.new_page() as other:
        other.goto(serve("text/html", lambda handler: None))
        assert page.evaluate(show_picture, url) and not other.evaluate(show_picture, url)
        other.evaluate("url => fetch(`${url}api/hold`, { method: 'POST', mode: 'no-cors' }).catch(() => {})", url)
    assert not api(page, "status")["held"]
