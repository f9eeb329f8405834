// The Poses tab: a keyframe editor that the keyboard alone can work.

/** @import { Avatar, Pose } from "./types" */
import { call } from "./api.js";
import { ask, attempt, pick, saveAs } from "./dialogs.js";
import { button, element, fileName, fill, find, input, make, numberIn, rebuild, say, select } from "./dom.js";
import { Movement, empty, later } from "./movement.js";
import { avatar, bone, command, status, tab } from "./show.js";

/** Degrees for an arrow key, and for one with Shift. */
const [COARSE, FINE] = [5, 1];

const [menu, timeField, durationField] = [select("bone"), input("key-time"), input("duration")];
const angles = [...element("angles").children].map((row) => ({
  row,
  slider: find("input", HTMLInputElement, row),
  number: find("output", HTMLElement, row),
}));
const movement = new Movement();
/** The pose on the avatar, which is in no key until it is stored. @type {Pose} */
let pose = movement.poseAt(0);
let [axis, time, isPlaying, name] = [0, 0, false, ""];
/** The call that waits its turn. A newer one takes its place, so a held key builds no backlog. @type {(() => Promise<unknown>) | undefined} */
let waiting;
let sending = Promise.resolve();

const boneName = () => avatar.value?.bones[bone.value ?? 0]?.name ?? "";
const degrees = () => (Object.hasOwn(pose.rotations, boneName()) ? pose.rotations[boneName()] : [0, 0, 0]);
const times = () => movement.keyframes.key.map((key) => key.time);

/** @param {() => Promise<unknown>} work */
function send(work) {
  const isQueued = waiting !== undefined;
  waiting = work;
  if (isQueued) return;
  sending = sending.then(() => {
    const latest = waiting;
    waiting = undefined;
    return attempt(async () => void (await latest?.()));
  });
}

/** Puts the pose on the avatar, or plays the keys as a loop. @param {boolean} [play] */
function perform(play = false) {
  isPlaying = play && times().length > 0;
  // A draft may name bones of another avatar.
  const known = Object.entries(pose.rotations).filter(([name]) =>
    avatar.value?.bones.some((each) => each.name === name),
  );
  const still = { key: [{ time: 0, root: pose.root, rotations: Object.fromEntries(known) }] };
  const body = { keyframes: isPlaying ? { ...movement.keyframes, loop: true } : still, play: isPlaying };
  send(() => (status.value?.editing ? call : command)("POST", "editor", body));
  render();
}

/** @param {number} next */
function goTo(next) {
  [time, pose] = [next, movement.poseAt(next)];
  perform();
}

/** @param {number[]} turn Degrees about X, Y and Z. */
function setBone(turn) {
  pose = { ...pose, rotations: { ...pose.rotations, [boneName()]: turn } };
  perform();
}

/** @param {number} step Degrees. */
function rotate(step) {
  const angle = degrees()[axis] + step;
  setBone(degrees().with(axis, Math.abs(angle) > 180 ? angle - 360 * Math.round(angle / 360) : angle));
}

/** @param {number} step */
function stepBone(step) {
  bone.set(Number(menu.options[(menu.selectedIndex + step + menu.length) % menu.length].value));
}

/** @param {number} index */
function chooseAxis(index) {
  axis = index;
  render();
}

function storeKey() {
  const isLast = times().every((other) => other < time);
  movement.store(time, pose);
  if (isLast) time = later(time);
  perform();
}

function deleteKey() {
  if (!times().includes(time)) return;
  movement.remove(time);
  goTo(times().findLast((other) => other < time) ?? times()[0] ?? 0);
}

function undo() {
  movement.undo();
  goTo(times().findLast((other) => other <= time) ?? 0);
}

async function open() {
  const path = await pick("Open keyframes", "keyframes");
  if (!path) return;
  await attempt(async () => {
    movement.replace(await call("GET", `keyframes?${new URLSearchParams({ path })}`));
    name = fileName(path).replace(/(\.keys)?\.toml$/i, "");
    goTo(times()[0]);
  });
}

async function save() {
  const typed = times().length > 0 && (await ask("The movement’s name", "Save", { value: name }));
  if (!typed) return;
  name = typed;
  await attempt(async () => {
    const path = await saveAs("keyframes", { name, keyframes: movement.keyframes });
    return path && `Saved ${path}`;
  });
}

function render() {
  angles.forEach(({ row, slider, number }, index) => {
    row.classList.toggle("on", index === axis);
    slider.value = `${degrees()[index]}`;
    say(number, `${Math.round(degrees()[index])}°`);
  });
  timeField.value = `${time}`;
  fill(durationField, movement.keyframes.duration);
  rebuild(element("keys"), times(), (all) =>
    all.map((at) => make("button", { className: "small", onclick: () => goTo(at) }, `${at} s`)),
  );
  [...element("keys").children].forEach(
    (key, index) => (key.ariaPressed = `${movement.keyframes.key[index].time === time}`),
  );
  say(button("play"), isPlaying ? "Stop" : "Play");
  button("play").disabled = button("save-keyframes").disabled = times().length === 0;
  button("delete-key").disabled = !times().includes(time);
  button("undo").disabled = movement.past.length === 0;
}

/** The humanoid's bones come first, since most avatars have far more for hair and clothes. @param {Avatar} avatar */
function listBones({ bones }) {
  const groups = [true, false].map((isHumanoid) => {
    const options = bones.flatMap(({ name, humanoid }, index) =>
      humanoid === isHumanoid ? [new Option(name, `${index}`)] : [],
    );
    return make("optgroup", { label: isHumanoid ? "Body" : "Other bones" }, ...options);
  });
  menu.replaceChildren(...groups.filter((group) => group.children.length > 0));
  bone.set(Number(menu.options[0].value));
}

/** @type {Record<string, (event: KeyboardEvent) => unknown>} */
const SHORTCUTS = {
  arrowup: () => stepBone(-1),
  arrowdown: () => stepBone(1),
  arrowleft: ({ shiftKey }) => rotate(shiftKey ? -FINE : -COARSE),
  arrowright: ({ shiftKey }) => rotate(shiftKey ? FINE : COARSE),
  x: () => chooseAxis(0),
  y: () => chooseAxis(1),
  z: () => chooseAxis(2),
  0: () => setBone([0, 0, 0]),
  ",": () => goTo(times().findLast((other) => other < time) ?? times()[0] ?? 0),
  ".": () => goTo(times().find((other) => other > time) ?? (times().includes(time) ? later(time) : time)),
  k: storeKey,
  p: () => perform(!isPlaying),
  s: save,
  u: undo,
  delete: deleteKey,
  backspace: deleteKey,
};

addEventListener("keydown", (event) => {
  const { target, key, ctrlKey, metaKey, altKey } = event;
  if (tab.value !== "poses" || !status.value?.editing || document.querySelector("dialog[open]")) return;
  if (target instanceof HTMLInputElement && target.type === "number") return key === "Enter" && target.blur();
  const shortcut = SHORTCUTS[key.toLowerCase()];
  if (!shortcut || ctrlKey || metaKey || altKey) return;
  event.preventDefault();
  shortcut(event);
});

angles.forEach(({ slider }, index) => {
  slider.onfocus = () => chooseAxis(index);
  slider.oninput = () => setBone(degrees().with((axis = index), slider.valueAsNumber));
});
menu.onchange = () => bone.set(Number(menu.value));
timeField.onchange = () => {
  if (timeField.reportValidity()) time = timeField.valueAsNumber;
  render();
};
durationField.onchange = () => {
  movement.replace({ ...movement.keyframes, duration: numberIn(durationField) });
  perform(isPlaying);
};
button("pose").onclick = () => perform();
button("leave-editor").onclick = () => send(() => command("DELETE", "editor"));
button("previous-bone").onclick = () => stepBone(-1);
button("next-bone").onclick = () => stepBone(1);
button("reset-bone").onclick = () => setBone([0, 0, 0]);
button("store-key").onclick = storeKey;
button("delete-key").onclick = deleteKey;
button("play").onclick = () => perform(!isPlaying);
button("undo").onclick = undo;
button("open-keyframes").onclick = open;
button("save-keyframes").onclick = save;
button("new-keyframes").onclick = () => {
  movement.replace(empty());
  name = "";
  goTo(0);
};

avatar.watch(listBones);
bone.watch((index) => {
  fill(menu, index);
  render();
});
status.watch(({ editing }) => {
  find("#editor", HTMLFieldSetElement).disabled = !editing;
  button("pose").hidden = element("pose-note").hidden = editing;
  button("leave-editor").hidden = !editing;
});
