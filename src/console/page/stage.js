// The 3D view: the avatar on the floor among the cameras.

/** @import { Avatar, Point, Scene } from "./types" */
import { glance, poll } from "./api.js";
import { button, element, find, input, penOf, say } from "./dom.js";
import { Orbit, add, mix, moved } from "./orbit.js";
import { avatar, bone, scene, status } from "./show.js";
import { Sketch } from "./sketch.js";
import { Skin, isAccelerated } from "./skin.js";

/** Thirty scenes a second, or two while the view is hidden. */
const [INTERVAL, HIDDEN_INTERVAL] = [33, 500];
/** Milliseconds by which the eye's target trails the avatar. */
const FOLLOW = 400;
const RADIANS_PER_PIXEL = 0.008;
const ZOOM_STEP = 1.3;
/** Pixels within which a click chooses a joint. */
const REACH = 24;
/** From the head's joint up to its middle, in heights of the avatar. */
const HEAD_RISE = 0.05;

const canvas = find("#stage canvas", HTMLCanvasElement);
const [showSkin, showDancer] = [input("show-skin"), input("show-dancer")];
const orbit = new Orbit();
const sketch = new Sketch(penOf(canvas), orbit);
/** @type {Skin | undefined} */
let skin;
/** Counts requests for a skin, so that one that arrives late is dropped. */
let requests = 0;
/** Where each bone's joint was last drawn. @type {Point[]} */
let places = [];
/** What was last drawn, so that a still scene costs nothing. */
let drawn = "";
/** When the eye last moved, and when a scene was last asked for. */
let [followed, asked] = [0, -Infinity];

async function loadSkin() {
  const request = ++requests;
  skin?.free();
  skin = undefined;
  const loaded = showSkin.checked && avatar.value ? await Skin.load(avatar.value).catch(() => undefined) : undefined;
  if (request === requests) skin = loaded;
  else loaded?.free();
}

/** @param {Avatar} avatar @param {Scene} scene */
function draw(avatar, { moves, dancer, cameras }) {
  const { bones } = avatar;
  places = bones.map(({ position }, index) => moved(moves[index], position));
  const hips = places.find((_, index) => bones[index].humanoid) ?? places[0];
  orbit.target = mix(hips.with(2, orbit.size / 2), orbit.target, Math.exp((followed - performance.now()) / FOLLOW));
  followed = performance.now();
  orbit.aim();

  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
  const chosen = status.value?.editing ? bone.value : undefined;
  const eye = orbit.eye.map((metres) => metres.toFixed(3));
  const state = JSON.stringify([
    width,
    height,
    eye,
    moves,
    cameras,
    chosen,
    skin?.textureCount,
    showDancer.checked && dancer,
  ]);
  if (state === drawn) return;
  drawn = state;
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  sketch.pen.clearRect(0, 0, width, height);
  sketch.floor();
  sketch.spotlight(hips);
  if (chosen === undefined) sketch.cameras(cameras);
  else sketch.axes();
  const hasSkin = skin?.draw(sketch.pen, orbit, moves);
  const head = bones.findIndex(({ name }) => name === "head");
  const crown = head < 0 ? hips : moved(moves[head], add(bones[head].position, [0, 0, orbit.size], HEAD_RISE));
  if (!hasSkin || chosen !== undefined) sketch.figure(bones, places, !hasSkin, crown);
  if (dancer && showDancer.checked) sketch.dancer(dancer, avatar.joint_parents);
  if (chosen !== undefined && places[chosen])
    sketch.mark(
      places[chosen],
      places.filter((_, index) => bones[index].parent === chosen),
    );
}

/** Chooses the humanoid joint nearest to a click. @param {MouseEvent} click */
function chooseBone({ offsetX, offsetY }) {
  const distances = places.map((place, index) => {
    const pixel = avatar.value?.bones[index]?.humanoid && sketch.pixel(place);
    return pixel ? Math.hypot(pixel[0] / devicePixelRatio - offsetX, pixel[1] / devicePixelRatio - offsetY) : Infinity;
  });
  const least = Math.min(...distances);
  if (status.value?.editing && least < REACH) bone.set(distances.indexOf(least));
}

canvas.onpointerdown = (down) => {
  let [last, travel] = [down, 0];
  canvas.setPointerCapture(down.pointerId);
  canvas.onpointermove = (move) => {
    if (move.pointerId !== down.pointerId) return;
    const [across, downward] = [move.clientX - last.clientX, move.clientY - last.clientY];
    orbit.turn(-across * RADIANS_PER_PIXEL, downward * RADIANS_PER_PIXEL);
    [last, travel] = [move, travel + Math.hypot(across, downward)];
  };
  canvas.onclick = (click) => travel < REACH / 4 && chooseBone(click);
};
canvas.onlostpointercapture = () => (canvas.onpointermove = null);
canvas.ondblclick = () => orbit.reset();
canvas.onwheel = (wheel) => {
  wheel.preventDefault();
  orbit.zoom(ZOOM_STEP ** (wheel.deltaY / 200));
};
button("zoom-in").onclick = () => orbit.zoom(1 / ZOOM_STEP);
button("zoom-out").onclick = () => orbit.zoom(ZOOM_STEP);

showSkin.checked = JSON.parse(localStorage.getItem("skin") ?? "null") ?? isAccelerated();
showSkin.onchange = () => {
  localStorage.setItem("skin", `${showSkin.checked}`);
  loadSkin();
};

avatar.watch((avatar) => {
  orbit.size = avatar.height;
  say(element("stage-name"), avatar.name);
  loadSkin();
});

poll(INTERVAL, async () => {
  if (!canvas.offsetParent && performance.now() - asked < HIDDEN_INTERVAL) return;
  asked = performance.now();
  /** @type {Scene} */
  const latest = await (await glance("scene")).json();
  if (latest.avatar !== avatar.value?.revision) avatar.set(await (await glance("avatar")).json());
  scene.set(latest);
  if (canvas.offsetParent && latest.avatar === avatar.value?.revision) draw(avatar.value, latest);
});
