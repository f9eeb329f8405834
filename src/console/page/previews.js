// Each camera's picture with its keypoints, and the check for a mirrored picture.

/** @import { View } from "./types" */
import { glance, poll } from "./api.js";
import { copies, element, find, penOf, say, sideColour } from "./dom.js";
import { avatar, scene, status } from "./show.js";

/** Fifteen pictures a second. */
const INTERVAL = 66;
/** A keypoint whose visibility is below this is a guess, and is drawn faintly. */
const GUESSED = 0.5;

/** @param {HTMLCanvasElement} canvas @param {ImageBitmap} picture @param {View} view */
function draw(canvas, picture, { size, keypoints }) {
  if (canvas.width !== picture.width || canvas.height !== picture.height) {
    [canvas.width, canvas.height] = [picture.width, picture.height];
  }
  const pen = penOf(canvas);
  pen.drawImage(picture, 0, 0);
  if (!keypoints) return;
  const width = Math.max(...size) / 260;
  pen.save();
  pen.scale(picture.width / size[0], picture.height / size[1]);
  Object.assign(pen, { lineWidth: width, lineCap: "round" });
  for (const [joint, [x, y, visibility]] of Object.entries(keypoints)) {
    const [parentX, parentY] = keypoints[avatar.value?.joint_parents[joint] ?? joint];
    pen.globalAlpha = visibility < GUESSED ? 0.35 : 1;
    pen.fillStyle = pen.strokeStyle = sideColour(joint);
    pen.beginPath();
    pen.moveTo(x, y);
    pen.lineTo(parentX, parentY);
    pen.stroke();
    pen.beginPath();
    pen.arc(x, y, width, 0, 2 * Math.PI);
    pen.fill();
  }
  pen.restore();
}

/**
 * Says which hand is above the shoulders. Only the dancer can tell whether that is true.
 * @param {Record<string, number[]>} keypoints @param {boolean} isUndone Whether the calibration flips this picture.
 * @returns {[string, string]} Words and a tone.
 */
function judgeHands({ neck, pelvis, left_wrist, right_wrist }, isUndone) {
  const up = [neck[0] - pelvis[0], neck[1] - pelvis[1]];
  if (-up[1] < Math.abs(up[0])) return ["Not upright: turn the picture", "warn"];
  const [left, right] = [left_wrist, right_wrist].map(([x, y]) => (x - neck[0]) * up[0] + (y - neck[1]) * up[1] > 0);
  if (left === right) return ["Raise your right hand", ""];
  return right !== isUndone ? ["Right hand ✓", "good"] : ["Left hand? If not: Mirror", "warn"];
}

/** @param {HTMLElement} figure @param {number} camera */
function start(figure, camera) {
  const [canvas, note] = [find("canvas", HTMLCanvasElement, figure), find("[data-part=note]", HTMLElement, figure)];
  poll(INTERVAL, async () => {
    if (!status.value?.cameras[camera]?.connected) {
      note.className = "";
      say(note, "No picture", "bad");
    } else if (figure.offsetParent) {
      const response = await glance(`picture?camera=${camera}`);
      /** @type {View} */
      const view = JSON.parse(response.headers.get("duetcap-view") ?? "");
      const picture = await createImageBitmap(await response.blob());
      draw(canvas, picture, view);
      picture.close();
      note.className = view.keypoints ? "hand" : "";
      if (view.keypoints) say(note, ...judgeHands(view.keypoints, scene.value?.cameras[camera]?.mirrored ?? false));
      else say(note, "Nobody in view", "warn");
    }
    return figure.isConnected;
  });
}

status.watch(({ cameras }) => {
  copies(element("previews"), "preview", cameras.length, start).forEach((figure, index) => {
    const { name, connected, sees_dancer, size, rate, quality } = cameras[index];
    figure.dataset.tone = !connected ? "bad" : sees_dancer ? "good" : "warn";
    say(find("[data-part=name]", HTMLElement, figure), `${index + 1} · ${name}`);
    const figures = connected ? [size?.join("×"), `${rate.toFixed(0)} fps`, quality] : ["not connected"];
    say(find("[data-part=figures]", HTMLElement, figure), figures.filter(Boolean).join(" · "));
  });
});
