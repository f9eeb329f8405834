// The Calibrate tab, and the prompts that a dancer reads from the stage.

/** @import { Estimate, Status, Verdict } from "./types" */
import { attempt, pick } from "./dialogs.js";
import { button, element, fileName, find, input, make, rebuild, say, sentence } from "./dom.js";
import { bind, change, command, settings, status } from "./show.js";

/** Milliseconds for which the dancer is shown the result. */
const RESULT = 4000;
/** The sizes in pixels between which the largest type that fits is sought. */
const [SMALLEST_TYPE, LARGEST_TYPE] = [14, 220];

const [prompt, box] = [element("prompt"), element("prompt-box")];
/** The verdict that a calibration in progress will replace, as JSON. @type {string | undefined} */
let replaced;
let resultEnds = 0;

/** Whether there is something for the dancer to read. @returns {boolean} */
export function isCoaching() {
  return replaced !== undefined || performance.now() < resultEnds;
}

function fitPrompt() {
  prompt.style.overflowWrap = "normal";
  let [fits, overflows] = [SMALLEST_TYPE, LARGEST_TYPE];
  while (overflows - fits > 1) {
    const size = (fits + overflows) >> 1;
    prompt.style.fontSize = `${size}px`;
    if (prompt.offsetHeight <= box.clientHeight && prompt.scrollWidth <= box.clientWidth) fits = size;
    else overflows = size;
  }
  Object.assign(prompt.style, { fontSize: `${fits}px`, overflowWrap: "" });
}

/** @param {string} message @param {number} progress @param {string} [tone] */
function coach(message, progress, tone) {
  const [, seconds = "", words = message] = message.match(/^Starting in (\d+)\. (.*)$/s) ?? [];
  const isNew = prompt.textContent !== words;
  say(element("countdown"), seconds);
  say(prompt, words, tone);
  find("#progress", HTMLProgressElement).value = progress;
  if (isNew) fitPrompt();
}

/** @param {boolean} isEnlarged */
function enlarge(isEnlarged) {
  document.body.classList.toggle("enlarged", isEnlarged);
  say(button("enlarge"), isEnlarged ? "Shrink" : "Enlarge");
}

/** @param {Verdict} verdict @returns {[string, string]} Words and a tone. */
const grade = (verdict) =>
  verdict.grade === "good" ? ["The calibration is good", "good"] : ["Usable, but could be better", "warn"];

/** @param {Verdict} verdict @returns {Node[]} */
function describe(verdict) {
  /** @param {Estimate} estimate */
  const metres = ({ value }) => `${value.toFixed(1)} m`;
  const cameras = verdict.cameras.map(({ height, distance, angle, time_offset }, index) => {
    const relative = index
      ? `, ${angle.value.toFixed(0)}° round, ${Math.round(time_offset.value * 1000)} ms offset`
      : "";
    return [`Camera ${index + 1}`, `${metres(height)} high, ${metres(distance)} away${relative}`];
  });
  const rows = [
    ...cameras,
    ["Floor", `level to ± ${verdict.tilt_deviation.toFixed(1)}°`],
    ["Scale", `± ${(verdict.scale_deviation * 100).toFixed(0)} %, if the height is right`],
    ["Fit", `rays pass ${(verdict.ray_gap * 1000).toFixed(0)} mm apart`],
  ];
  return [
    make("h3", {}, grade(verdict)[0]),
    ...verdict.advice.map((line) => make("p", {}, sentence(line))),
    make("dl", {}, ...rows.flatMap(([name, words]) => [make("dt", {}, name), make("dd", {}, words)])),
    ...verdict.notes.map((line) => make("p", { className: "hint" }, sentence(line))),
  ];
}

/** @param {Status} status */
function render({ cameras, calibration: { calibrated, guidance, verdict } }) {
  if (guidance && cameras.length > 1) {
    replaced ??= JSON.stringify(verdict);
    coach(guidance.message, guidance.progress);
  } else if (replaced !== undefined) {
    if (verdict && JSON.stringify(verdict) !== replaced) {
      coach(grade(verdict)[0], 1, grade(verdict)[1]);
      resultEnds = performance.now() + RESULT;
    }
    replaced = undefined;
  }
  if (!isCoaching()) enlarge(false);
  button("cancel-calibration").hidden = !guidance;
  Object.assign(button("calibrate"), { disabled: cameras.length < 2, className: calibrated ? "" : "primary" });
  say(button("calibrate"), isCoaching() && guidance ? "Start again" : calibrated ? "Calibrate again" : "Calibrate");
  button("open-calibration").disabled = cameras.length === 0;
  element("verdict").hidden = !verdict;
  element("verdict").dataset.tone = verdict ? grade(verdict)[1] : "";
  rebuild(element("verdict"), verdict, () => (verdict ? describe(verdict) : []));
}

new ResizeObserver(fitPrompt).observe(box);
button("enlarge").onclick = () => enlarge(!document.body.classList.contains("enlarged"));
addEventListener("keydown", ({ key }) => key === "Escape" && enlarge(false));
button("calibrate").onclick = () => attempt(() => command("POST", "calibration").then(() => enlarge(true)));
button("cancel-calibration").onclick = () => attempt(async () => void (await command("DELETE", "calibration")));
button("open-calibration").onclick = async () => {
  const calibration = await pick("Open a calibration", "calibration");
  // Going back to the file that the config names already is a change only by way of none.
  if (calibration === settings.value?.config.calibration) await change(() => ({ calibration: null }));
  if (calibration) await change(() => ({ calibration }));
};
bind(
  input("height"),
  ({ height }) => height,
  (height) => ({ height, dancer: null }),
);
bind(
  input("countdown-seconds"),
  ({ countdown }) => countdown,
  (countdown) => ({ countdown }),
);
settings.watch(({ config }) =>
  say(element("calibration-file"), config.calibration ? fileName(config.calibration) : "None"),
);
status.watch(render);
