// The 3D view's eye, which circles a target. The world has Z up, and the audience is towards −Y.

/** @import { Point } from "./types" */

/** Focal length, in heights of the picture or widths if those are less: about 37° of view. */
export const FOCAL = 1.5;
/** Metres from the eye within which nothing is drawn. */
export const NEAR = 0.05;
const USUAL = { yaw: 0.3, pitch: 0.2, zoom: 2.35 };

/** @param {Point} a @param {Point} b @returns {number} */
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
/** @param {Point} a @param {Point} b @returns {Point} */
const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
/** a + share · b. @param {Point} a @param {Point} b @param {number} share @returns {Point} */
export const add = (a, b, share) => [a[0] + b[0] * share, a[1] + b[1] * share, a[2] + b[2] * share];
/** @param {Point} from @param {Point} to @param {number} share @returns {Point} */
export const mix = (from, to, share) => add(from, add(to, from, -1), share);
/** @param {number} value @param {number} least @param {number} most @returns {number} */
const clamp = (value, least, most) => Math.min(most, Math.max(least, value));

/** Turns a point by a quaternion and then shifts it. @param {number[]} move @param {Point} point @returns {Point} */
export function moved(move, point) {
  return add(add(point, cross(move, add(cross(move, point), point, move[3])), 2), move.slice(4), 1);
}

export class Orbit {
  /** Radians round the target and above it, and the distance from it in heights of the avatar. */
  #place = { ...USUAL };
  /** @type {Point} */
  target = [0, 0, 0.9];
  /** The avatar's height in metres. */
  size = 1.7;
  /** @type {Point} */
  eye = [0, 0, 0];
  /** The world directions of the picture's right, its top, and the line of sight. @type {Point[]} */
  axes = [];

  reset() {
    this.#place = { ...USUAL };
  }

  /** @param {number} yaw @param {number} pitch */
  turn(yaw, pitch) {
    this.#place.yaw += yaw;
    this.#place.pitch = clamp(this.#place.pitch + pitch, -0.1, 1.5);
  }

  /** @param {number} factor */
  zoom(factor) {
    this.#place.zoom = clamp(this.#place.zoom * factor, 0.6, 14);
  }

  /** Puts the eye in its place. */
  aim() {
    const { yaw, pitch, zoom } = this.#place;
    const right = [Math.cos(yaw), Math.sin(yaw), 0];
    const forward = [-Math.sin(yaw) * Math.cos(pitch), Math.cos(yaw) * Math.cos(pitch), -Math.sin(pitch)];
    this.axes = [right, cross(right, forward), forward];
    this.eye = add(this.target, forward, -zoom * this.size);
  }

  /** Metres to the right of the eye, above it and ahead of it. @param {Point} point @returns {Point} */
  see(point) {
    const offset = add(point, this.eye, -1);
    return this.axes.map((axis) => dot(axis, offset));
  }
}
