// Health at a glance: the show's state, four figures with their recent past, and the warnings.

/** @import { CameraStatus, Status } from "./types" */
import { colour, element, make, penOf, rebuild, say, sentence } from "./dom.js";
import { online, status } from "./show.js";

/** Readings in a trace: half a minute's worth. */
const HISTORY = 120;
const TRACE_HEIGHT = 40;
const TRACE_COLOUR = `${colour("left")}24`;
/** Fit is judged as if every picture had this many pixels along its shorter side. */
const USUAL_SIDE = 720;
/** Milliseconds for which a warning outlasts its cause, so that one that flickers can be read. */
const LINGER = 2500;

/** What is wrong, by its cure. @type {Map<string, {words: string, seen: number}>} */
const faults = new Map();

/** @param {Status} status @param {(camera: CameraStatus) => number} value @returns {number} */
const total = ({ cameras }, value) => cameras.reduce((sum, camera) => sum + value(camera), 0);

/** @param {Status} status @returns {number | null} */
function worstFit({ cameras }) {
  const fits = cameras.flatMap(({ fit, size }) =>
    fit === null || !size ? [] : [(fit * USUAL_SIDE) / Math.min(...size)],
  );
  return fits.length ? Math.max(...fits) : null;
}

/**
 * Each figure turns amber past its limit.
 * @type {{name: string, unit: string, title: string, limit: number, isFloor?: boolean, read: (status: Status) => number | null}[]}
 */
const FIGURES = [
  {
    name: "Frame rate",
    unit: "fps",
    title: "Frames tracked each second, from the slowest camera",
    limit: 20,
    isFloor: true,
    read: ({ cameras }) =>
      cameras.length ? Math.max(0, Math.min(...cameras.map((each) => each.rate - each.drop_rate))) : null,
  },
  {
    name: "Dropped",
    unit: "%",
    title: "Frames skipped because the processor was busy",
    limit: 20,
    read: (status) => {
      const frames = total(status, (camera) => camera.rate);
      return frames ? (100 * total(status, (camera) => camera.drop_rate)) / frames : null;
    },
  },
  {
    name: "Latency",
    unit: "ms",
    title: "From a frame’s arrival to its pose being sent",
    limit: 100,
    read: ({ latency }) => latency && latency * 1000,
  },
  {
    name: "Fit",
    unit: "px",
    title: "From the keypoints to the skeleton in the worst camera, scaled to 720p. If it stays high, calibrate again",
    limit: 15,
    read: worstFit,
  },
];

/** @param {Status} status @returns {[string, string]} Words and a tone. */
function state({ editing, held, cameras, calibration, tracking }) {
  if (editing) return ["Posing", "warn"];
  if (held) return ["Pose held", "warn"];
  if (cameras.length === 0) return ["No cameras", ""];
  if (!cameras.some((camera) => camera.connected)) return ["No pictures", "bad"];
  if (!calibration.calibrated)
    return [calibration.guidance && cameras.length > 1 ? "Calibrating" : "Not calibrated", "warn"];
  if (tracking === "full") return ["Tracking", "good"];
  return tracking === "one_view" ? ["One camera", "warn"] : ["No dancer", "bad"];
}

for (const { name, unit, title, limit, isFloor, read } of FIGURES) {
  const [trace, number] = [make("canvas", { width: HISTORY, height: TRACE_HEIGHT }), make("dd", {})];
  element("figures").append(make("div", { title }, trace, make("dt", {}, name), number));
  const [history, pen] = [new Array(HISTORY).fill(0), penOf(trace)];
  pen.fillStyle = TRACE_COLOUR;
  status.watch((status) => {
    const value = read(status);
    say(number, value?.toFixed(0) ?? "–", value !== null && (isFloor ? value < limit : value > limit) ? "warn" : "");
    number.dataset.unit = value === null ? "" : unit;
    history.shift();
    history.push(value ?? 0);
    const scale = TRACE_HEIGHT / Math.max(2 * limit, ...history);
    pen.clearRect(0, 0, HISTORY, TRACE_HEIGHT);
    history.forEach((past, x) => pen.fillRect(x, TRACE_HEIGHT, 1, -past * scale));
  });
}

status.watch((status) => {
  say(element("state"), ...state(status));
  // Without cameras, the header's first step says all that there is to say.
  const warnings = status.cameras.length ? status.warnings : [];
  for (const { cure } of warnings) {
    const messages = warnings.filter((warning) => warning.cure === cure).map(({ message }) => sentence(message));
    faults.set(cure, { words: messages.join(" "), seen: performance.now() });
  }
  for (const [cure, { seen }] of faults) if (performance.now() - seen > LINGER) faults.delete(cure);
  const lines = [...faults].map(([cure, { words }]) => [words, cure]);
  rebuild(element("warnings"), lines, () =>
    lines.map(([words, cure]) => make("li", {}, make("b", {}, words), ` ${cure}`)),
  );
});

online.watch((isOnline) => {
  document.body.classList.toggle("offline", !isOnline);
  if (!isOnline) say(element("state"), "duetcap does not answer", "bad");
});
