// Starts the page: its tabs, its header and the buttons that run the show.

/** @import { Settings, Status } from "./types" */
import "./cameras.js";
import "./editor.js";
import "./health.js";
import "./outputs.js";
import "./previews.js";
import "./stage.js";
import { isCoaching } from "./calibration.js";
import { attempt } from "./dialogs.js";
import { button, element, fileName, say } from "./dom.js";
import { command, follow, save, settings, status, tab } from "./show.js";

const tabs = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("[role=tab]")]);
const panels = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("[role=tabpanel]")]);

/** What a newcomer should do next. @param {Status} status @param {Settings} settings @returns {string} */
function nextStep({ calibration, cameras }, { file, unsaved }) {
  if (tab.value === "poses" || (calibration.calibrated && !(file && unsaved))) return "";
  if (calibration.calibrated)
    return calibration.verdict ? "Step 3 of 3: choose an avatar and outputs, then save." : "There are unsaved changes.";
  if (cameras.length < 2) return "Step 1 of 3: choose two cameras.";
  if (tab.value === "cameras") return "Step 1 of 3: check the pictures, then calibrate.";
  return calibration.guidance
    ? "Step 2 of 3: the dancer follows the prompts."
    : "Step 2 of 3: give the height, and calibrate.";
}

/** Gives the most room to what the work in hand needs. */
function arrange() {
  if (!status.value || !settings.value) return;
  const { calibration, cameras } = status.value;
  if (!tab.value) return tab.set(calibration.calibrated ? "show" : cameras.length < 2 ? "cameras" : "calibrate");
  const usual = isCoaching() ? "coach" : "stage";
  const isAiming = tab.value === "cameras" && cameras.length > 0;
  document.body.dataset.view = isAiming ? "previews" : tab.value === "poses" ? "poses" : usual;
  say(element("next"), nextStep(status.value, settings.value));
}

for (const each of tabs) each.onclick = () => tab.set(each.dataset.tab ?? "");
button("to-calibrate").onclick = () => tab.set("calibrate");
button("to-show").onclick = () => tab.set("show");
tab.watch((name) => {
  for (const each of tabs) each.ariaSelected = `${each.dataset.tab === name}`;
  for (const panel of panels) panel.hidden = panel.dataset.tab !== name;
  arrange();
});

button("save").onclick = () => attempt(() => save().then(() => `Saved ${settings.value?.file}`));
settings.watch(({ file, unsaved, kinds }) => {
  Object.assign(button("save"), {
    hidden: !file || (!unsaved && kinds.length === 0),
    disabled: !unsaved,
    title: file,
    className: unsaved ? "primary" : "",
  });
  say(button("save"), unsaved ? "Save show" : "Saved");
  arrange();
});

button("record").onclick = () =>
  attempt(async () => {
    if (status.value?.recording) return `Recorded ${(await command("DELETE", "recording")).path}`;
    await command("POST", "recording");
  });
button("hold").onclick = () =>
  attempt(async () => void (await command(status.value?.held ? "DELETE" : "POST", "hold")));
button("recentre").onclick = () =>
  attempt(() => command("POST", "recentre").then(() => "The stage’s centre is now under the dancer."));

status.watch(({ recording, held, calibration, tracking, cameras }) => {
  say(button("record"), recording ? `Stop ${fileName(recording).replace(/\.mcap$/, "")}` : "Record");
  button("record").classList.toggle("on", Boolean(recording));
  button("record").disabled = !recording && cameras.length === 0;
  button("hold").ariaPressed = `${held}`;
  button("hold").disabled = !held && !tracking;
  button("recentre").disabled = !calibration.calibrated;
  button("to-calibrate").hidden = cameras.length < 2 || calibration.calibrated;
  button("to-show").hidden = !calibration.verdict || Boolean(calibration.guidance);
  arrange();
});

follow();
