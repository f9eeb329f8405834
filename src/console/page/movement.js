// The keyframes being edited. They are kept in the browser, so that a reload loses nothing.

/** @import { Keyframes, Pose } from "./types" */

/** Seconds from one key to the next, unless the user types another time. */
const KEY_STEP = 0.5;
const UNDO_DEPTH = 100;
const DRAFT = "keyframes";

/** @returns {Keyframes} */
export const empty = () => ({ loop: true, duration: null, key: [] });

export class Movement {
  /** Its keys are in order of time. @type {Keyframes} */
  keyframes = JSON.parse(localStorage.getItem(DRAFT) ?? "null") ?? empty();
  /** @type {Keyframes[]} */
  past = [];

  /** @param {Keyframes} keyframes */
  replace(keyframes) {
    this.past = [...this.past, this.keyframes].slice(-UNDO_DEPTH);
    this.#keep({ ...keyframes, key: keyframes.key.toSorted((a, b) => a.time - b.time) });
  }

  undo() {
    this.#keep(this.past.pop() ?? this.keyframes);
  }

  /** @param {Keyframes} keyframes */
  #keep(keyframes) {
    this.keyframes = keyframes;
    localStorage.setItem(DRAFT, JSON.stringify(keyframes));
  }

  /**
   * The pose to edit at a time: each bone as the last key to name it left it, or else as the first will have it.
   * @param {number} time @returns {Pose}
   */
  poseAt(time) {
    const { key } = this.keyframes;
    const order = [...key.filter((each) => each.time > time).reverse(), ...key.filter((each) => each.time <= time)];
    const rotations = Object.fromEntries(order.flatMap((each) => Object.entries(each.rotations)));
    return { root: order.findLast((each) => each.root)?.root, rotations };
  }

  /** Adds a key, or replaces the one at that time. @param {number} time @param {Pose} pose */
  store(time, pose) {
    const { key, duration } = this.keyframes;
    // A bone with one key would hold it throughout, and so change the poses that are stored already.
    const newcomers = Object.keys(pose.rotations).filter(
      (name) => !key.some((each) => Object.hasOwn(each.rotations, name)),
    );
    const resting = Object.fromEntries(newcomers.map((name) => [name, [0, 0, 0]]));
    const others = key
      .filter((each) => each.time !== time)
      .map((each) => ({ ...each, rotations: { ...each.rotations, ...resting } }));
    const stored = { ease: "smooth", ...key.find((each) => each.time === time), ...structuredClone(pose), time };
    const end = Math.max(time, ...others.map((each) => each.time));
    const isLongEnough = duration !== null && (duration > end || others.length < key.length);
    this.replace({ ...this.keyframes, duration: isLongEnough ? duration : later(end), key: [...others, stored] });
  }

  /** @param {number} time */
  remove(time) {
    const key = this.keyframes.key.filter((each) => each.time !== time);
    const { duration } = this.keyframes;
    const end = key.at(-1)?.time ?? 0;
    // A loop that grew for its last key shrinks without it.
    this.replace({ ...this.keyframes, key, duration: time > end && duration === later(time) ? later(end) : duration });
  }
}

/** The usual time for the key after one at this time. @param {number} time @returns {number} */
export const later = (time) => Number((time + KEY_STEP).toFixed(3));
