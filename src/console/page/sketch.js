// Lines and dots in the world, drawn in perspective on a plain canvas.

/** @import { Avatar, Point, Scene } from "./types" */
/** @import { Orbit } from "./orbit.js" */
import { colour, sideColour } from "./dom.js";
import { FOCAL, NEAR, add, mix } from "./orbit.js";

/** Metres from the middle of the stage to the last line on the floor, and between lines. */
const [FLOOR_REACH, FLOOR_STEP] = [4, 0.5];
/** Sizes in heights of the avatar. */
const [LIMB_WIDTH, TORSO_WIDTH, HEAD_WIDTH, WIRE_WIDTH] = [0.04, 0.07, 0.125, 0.006];
const [LINE, DIM, MARK] = [colour("line"), colour("dim"), colour("warn")];
const AXES = { X: colour("bad"), Y: colour("good"), Z: colour("left") };

export class Sketch {
  /** @param {CanvasRenderingContext2D} pen @param {Orbit} orbit */
  constructor(pen, orbit) {
    this.pen = pen;
    this.orbit = orbit;
  }

  /** A pixel, and the pixels in a metre there. @param {Point} seen A point relative to the eye. @returns {number[]} */
  #project([right, up, ahead]) {
    const { width, height } = this.pen.canvas;
    const scale = (FOCAL * Math.min(width, height)) / ahead;
    return [width / 2 + right * scale, height / 2 - up * scale, scale];
  }

  /** @param {Point} point @returns {number[] | undefined} */
  pixel(point) {
    const seen = this.orbit.see(point);
    return seen[2] > NEAR ? this.#project(seen) : undefined;
  }

  /** @param {Point} from @param {Point} to @param {string} paint @param {number} [width] Metres; a hairline without. */
  line(from, to, paint, width = 0) {
    const [near, far] = [this.orbit.see(from), this.orbit.see(to)].sort((a, b) => a[2] - b[2]);
    if (far[2] <= NEAR) return;
    const start = near[2] < NEAR ? mix(near, far, (NEAR - near[2]) / (far[2] - near[2])) : near;
    const [[x0, y0], [x1, y1, scale], { pen }] = [this.#project(start), this.#project(far), this];
    Object.assign(pen, { strokeStyle: paint, lineWidth: Math.max(width * scale, devicePixelRatio), lineCap: "round" });
    pen.beginPath();
    pen.moveTo(x0, y0);
    // A line of no length has no caps in some browsers.
    pen.lineTo(x1 + 0.01, y1);
    pen.stroke();
  }

  /** @param {Point} point @param {string} text @param {string} paint */
  label(point, text, paint) {
    const pixel = this.pixel(point);
    Object.assign(this.pen, {
      fillStyle: paint,
      font: `600 ${13 * devicePixelRatio}px system-ui`,
      textAlign: "center",
    });
    if (pixel) this.pen.fillText(text, pixel[0], pixel[1]);
  }

  floor() {
    for (let at = -FLOOR_REACH; at <= FLOOR_REACH; at += FLOOR_STEP) {
      this.pen.globalAlpha = Number.isInteger(at) ? 1 : 0.4;
      this.line([at, -FLOOR_REACH, 0], [at, FLOOR_REACH, 0], LINE);
      this.line([-FLOOR_REACH, at, 0], [FLOOR_REACH, at, 0], LINE);
    }
    this.line([-0.15, 0, 0], [0.15, 0, 0], DIM);
    this.line([0, -0.15, 0], [0, 0.15, 0], DIM);
  }

  /** The axes that the pose editor turns about. */
  axes() {
    Object.entries(AXES).forEach(([name, paint], axis) => {
      const [origin, direction] = [[-0.5 * this.orbit.size, 0, 0], [0, 0, 0].with(axis, this.orbit.size)];
      this.line(origin, add(origin, direction, 0.16), paint, WIRE_WIDTH * this.orbit.size);
      this.label(add(origin, direction, 0.2), name, paint);
    });
  }

  /** @param {Scene["cameras"]} cameras */
  cameras(cameras) {
    cameras.forEach(({ position, corners }, index) => {
      // A camera beside the eye would fill the view.
      if (this.orbit.see(position)[2] < this.orbit.size) return;
      corners.forEach((corner, at) => {
        this.line(position, corner, DIM);
        this.line(corner, corners[(at + 1) % corners.length], DIM);
      });
      this.line(position, position.with(2, 0), LINE);
      this.label(add(position, [0, 0, 1], 0.2), `${index + 1}`, DIM);
    });
  }

  /** @param {Record<string, Point>} joints @param {Record<string, string>} parents */
  dancer(joints, parents) {
    for (const [joint, parent] of Object.entries(parents)) {
      this.line(joints[joint], joints[parent], sideColour(joint), 2 * WIRE_WIDTH * this.orbit.size);
    }
  }

  /**
   * The avatar's humanoid bones, as a solid figure or as wires over its skin.
   * @param {Avatar["bones"]} bones @param {Point[]} places @param {boolean} isSolid
   * @param {Point} crown The middle of the head.
   */
  figure(bones, places, isSolid, crown) {
    const strokes = bones.flatMap(({ name, parent, humanoid }, index) => {
      while (parent !== null && !bones[parent].humanoid) parent = bones[parent].parent;
      if (!humanoid || parent === null) return [];
      const width = /spine|chest|neck/i.test(name) ? TORSO_WIDTH : LIMB_WIDTH;
      return [{ from: places[parent], to: places[index], paint: sideColour(name), width }];
    });
    if (isSolid) strokes.push({ from: crown, to: crown, paint: sideColour("head"), width: HEAD_WIDTH });
    /** @param {{from: Point, to: Point}} stroke */
    const depth = ({ from, to }) => this.orbit.see(mix(from, to, 0.5))[2];
    for (const { from, to, paint, width } of strokes.sort((a, b) => depth(b) - depth(a))) {
      this.line(from, to, paint, (isSolid ? width : WIRE_WIDTH) * this.orbit.size);
    }
  }

  /** A pool of light on the floor, which shows where the avatar stands. @param {Point} hips */
  spotlight(hips) {
    const { pen, orbit } = this;
    const foot = hips.with(2, 0);
    const [x, y, scale] = this.pixel(foot) ?? [0, 0, 0];
    const radius = 0.7 * orbit.size * scale;
    const flattening = orbit.eye[2] / Math.hypot(...orbit.see(foot));
    const glow = pen.createRadialGradient(0, 0, 0, 0, 0, 1);
    glow.addColorStop(0, `${DIM}48`);
    glow.addColorStop(1, `${DIM}00`);
    pen.setTransform(radius, 0, 0, radius * flattening, x, y);
    pen.fillStyle = glow;
    pen.fillRect(-1, -1, 2, 2);
    pen.resetTransform();
  }

  /** Marks the bone that is being edited. @param {Point} joint @param {Point[]} children */
  mark(joint, children) {
    const { size } = this.orbit;
    for (const child of children) this.line(joint, child, MARK, 2 * WIRE_WIDTH * size);
    this.line(joint, joint, "#000", 7 * WIRE_WIDTH * size);
    this.line(joint, joint, MARK, 5 * WIRE_WIDTH * size);
  }
}
