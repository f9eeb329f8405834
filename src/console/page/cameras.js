// The Cameras tab.

/** @import { CameraSettings, Device } from "./types" */
import { Refusal, glance, poll } from "./api.js";
import { ask, pick } from "./dialogs.js";
import { copies, element, fileName, fill, find, input, numberIn, rebuild, say, select, sentence } from "./dom.js";
import { bind, change, settings, status, tab } from "./show.js";

const DEVICES_INTERVAL = 2000;
/** Offered for a webcam that was opened before it could be asked. It takes the nearest that it has. */
const USUAL_MODES = ["1920x1080@30", "1280x720@60", "1280x720@30", "640x480@60", "640x480@30"];
/** Choices that lead to a question. A real source has no line break. */
const [FILE, STREAM] = ["\nfile", "\nstream"];

/** @type {Device[]} */
let devices = [];

/** @param {HTMLSelectElement} menu @param {string[][]} options Each a value and its words. @param {string} chosen */
function offer(menu, options, chosen) {
  rebuild(menu, options, () => options.map(([value, words]) => new Option(words, value)));
  fill(menu, chosen);
}

/** The sources that no camera has yet. @returns {string[][]} */
function freeSources() {
  const free = devices.filter(({ name }) => !settings.value?.config.camera.some(({ source }) => source === name));
  return [...free.map(({ name }) => [name, name]), [STREAM, "Network stream…"], [FILE, "Video file…"]];
}

/**
 * Makes a change after which the calibration no longer describes the pictures.
 * @param {(cameras: CameraSettings[]) => CameraSettings[]} edit @param {object} [more] The rest of the patch.
 */
async function rearrange(edit, more) {
  const warning = "Tracking will stop until the cameras are calibrated again. A saved calibration’s file is kept.";
  if (status.value?.calibration.calibrated && !(await ask(warning, "Change the cameras"))) return render();
  await change(({ camera }) => ({ camera: edit(camera), calibration: null, ...more }));
}

/** Gives a camera, or the one after the last, the source that a menu names. @param {number} index @param {string} choice */
async function choose(index, choice) {
  const example = { placeholder: "rtsp://camera.local/live" };
  const source =
    choice === FILE
      ? await pick("Choose a video", "video")
      : choice === STREAM
        ? await ask("The stream’s rtsp:// or http:// address", "Connect", example)
        : choice;
  if (!source) return render();
  await rearrange((cameras) => cameras.toSpliced(index, 1, { source }), choice === FILE ? { repeat: true } : {});
}

/** @param {HTMLElement} card */
function controlsOf(card) {
  return {
    source: find("[data-part=source]", HTMLSelectElement, card),
    mode: find("[data-part=mode]", HTMLSelectElement, card),
    rotation: find("[data-part=rotation]", HTMLSelectElement, card),
    exposure: find("[data-part=exposure]", HTMLInputElement, card),
    mirror: find("[data-part=mirror]", HTMLInputElement, card),
    webcam: find("[data-part=webcam]", HTMLElement, card),
    front: find("[data-part=front]", HTMLElement, card),
    remove: find("[data-part=remove]", HTMLElement, card),
  };
}

/** @param {HTMLElement} card @param {number} index */
function start(card, index) {
  const { source, mode, rotation, exposure, mirror, front, remove } = controlsOf(card);
  /** @param {Partial<CameraSettings>} values @returns {(cameras: CameraSettings[]) => CameraSettings[]} */
  const setting = (values) => (cameras) => cameras.with(index, { ...cameras[index], ...values });
  /** @param {Partial<CameraSettings>} values */
  const adjust = (values) => change(({ camera }) => ({ camera: setting(values)(camera) }));
  say(find("h2", HTMLElement, card), index === 0 ? "Camera 1 · front" : `Camera ${index + 1}`);
  front.hidden = index === 0;
  source.onchange = () => choose(index, source.value);
  mode.onchange = () => adjust({ mode: mode.value || null });
  exposure.onchange = () => adjust({ exposure: numberIn(exposure) });
  rotation.onchange = () => rearrange(setting({ rotation: Number(rotation.value) }));
  mirror.onchange = () => rearrange(setting({ mirror: mirror.checked }));
  front.onclick = () => rearrange((cameras) => [cameras[index], ...cameras.toSpliced(index, 1)]);
  remove.onclick = () => rearrange((cameras) => cameras.toSpliced(index, 1));
}

function render() {
  if (!settings.value) return;
  const { config, kinds } = settings.value;
  copies(element("cameras"), "camera-card", config.camera.length, start).forEach((card, index) => {
    const [camera, controls] = [config.camera[index], controlsOf(card)];
    const words = kinds[index] === "file" ? fileName(camera.source) : camera.source;
    offer(controls.source, [[camera.source, words], ...freeSources()], camera.source);
    const known = devices.find(({ name }) => name === camera.source)?.modes?.toReversed() ?? USUAL_MODES;
    const modes = [...new Set([...known, camera.mode ?? known[0]])].filter(Boolean);
    offer(controls.mode, [["", "Automatic"], ...modes.map((mode) => [mode, mode])], camera.mode ?? "");
    controls.webcam.hidden = kinds[index] !== "webcam";
    fill(controls.exposure, camera.exposure);
    fill(controls.rotation, camera.rotation);
    fill(controls.mirror, camera.mirror);
  });
  const words = ["Choose the front camera…", "Choose the second camera…"][kinds.length] ?? "Add another camera…";
  offer(select("add-camera"), [["", words], ...freeSources()], "");
  select("add-camera").classList.toggle("primary", kinds.length < 2);
  element("repeat-row").hidden = !kinds.includes("file");
}

async function findDevices() {
  if (tab.value !== "cameras") return;
  try {
    devices = await (await glance("devices")).json();
    const isWanted = devices.length === 0 && (settings.value?.kinds.length ?? 0) < 2;
    say(element("devices-note"), isWanted ? "No webcam is plugged in. One will appear in the list when it is." : "");
  } catch (error) {
    if (error instanceof Refusal) say(element("devices-note"), sentence(error.message));
  }
  render();
}

select("add-camera").onchange = () => choose(settings.value?.kinds.length ?? 0, select("add-camera").value);
bind(
  input("repeat"),
  ({ repeat }) => repeat,
  (repeat) => ({ repeat }),
);
settings.watch(render);
tab.watch(findDevices);
poll(DEVICES_INTERVAL, findDevices);
