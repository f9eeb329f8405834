// The avatar's surface, skinned by linear blending and drawn with WebGL.

/** @import { Avatar } from "./types" */
/** @import { Orbit } from "./orbit.js" */
import { request } from "./api.js";
import { FOCAL, NEAR } from "./orbit.js";

/** The numbers in each attribute, in the order of the mesh's bytes and of the shader's locations. */
const ATTRIBUTES = [3, 3, 2, 4, 4, 4];
const VERTEX_BYTES = 4 * ATTRIBUTES.reduce((sum, count) => sum + count);
/** The colour of a mesh without materials. */
const CLAY = [206, 200, 192, 255];

const VERTEX_SHADER = `#version 300 es
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;
layout(location = 3) in vec4 tint;
layout(location = 4) in vec4 bones;
layout(location = 5) in vec4 weights;
uniform highp sampler2D moves;
uniform mat3 axes;
uniform vec3 eye;
uniform vec2 focal;
out vec3 facing;
out vec2 place;
out vec4 paint;
vec3 turned(vec4 turn, vec3 point) { return point + 2.0 * cross(turn.xyz, cross(turn.xyz, point) + turn.w * point); }
void main() {
  vec3 world = vec3(0), outward = vec3(0);
  for (int slot = 0; slot < 4; slot++) {
    vec4 turn = texelFetch(moves, ivec2(0, bones[slot]), 0);
    world += weights[slot] * (turned(turn, position) + texelFetch(moves, ivec2(1, bones[slot]), 0).xyz);
    outward += weights[slot] * turned(turn, normal);
  }
  vec3 seen = (world - eye) * axes;
  gl_Position = vec4(seen.xy * focal, seen.z - ${2 * NEAR}, seen.z);
  facing = outward * axes;
  place = uv;
  paint = tint;
}`;

const FRAGMENT_SHADER = `#version 300 es
precision mediump float;
uniform sampler2D picture;
uniform vec4 colour;
uniform float cutoff;
in vec3 facing;
in highp vec2 place;
in vec4 paint;
out vec4 pixel;
void main() {
  vec4 surface = colour * paint * texture(picture, place);
  if (surface.a < cutoff) discard;
  vec3 outward = normalize(gl_FrontFacing ? facing : -facing);
  float key = 0.5 + 0.5 * dot(outward, vec3(-0.45, 0.6, -0.66));
  float rim = pow(1.0 - min(abs(outward.z), 1.0), 3.0);
  pixel = vec4(surface.rgb * (0.3 + 0.68 * key) + rim * vec3(0.08, 0.13, 0.2), 1);
}`;

/** Whether WebGL runs on graphics hardware. In software it would take processor time from tracking. */
export function isAccelerated() {
  const gl = new OffscreenCanvas(1, 1).getContext("webgl2", { failIfMajorPerformanceCaveat: true });
  const names = gl?.getExtension("WEBGL_debug_renderer_info");
  const renderer = names ? gl?.getParameter(names.UNMASKED_RENDERER_WEBGL) : "";
  gl?.getExtension("WEBGL_lose_context")?.loseContext();
  return Boolean(gl) && !/swiftshader|llvmpipe|software/i.test(renderer);
}

/** One avatar, with a canvas of its own. */
export class Skin {
  #gl;
  #program;
  #parts;
  /** Each texture, by the part that first has it. @type {Map<number | null, WebGLTexture>} */
  #textures = new Map();

  /** @param {Avatar} avatar @returns {Promise<Skin | undefined>} Nothing where there is no WebGL or no mesh. */
  static async load(avatar) {
    const gl = avatar.vertices > 0 && document.createElement("canvas").getContext("webgl2");
    if (!gl) return undefined;
    const skin = new Skin(gl, avatar, await (await request("avatar/mesh")).arrayBuffer());
    skin.#fetchTextures();
    return skin;
  }

  /** @param {WebGL2RenderingContext} gl @param {Avatar} avatar @param {ArrayBuffer} mesh */
  constructor(gl, avatar, mesh) {
    this.#gl = gl;
    this.#program = gl.createProgram();
    for (const [kind, source] of /** @type {const} */ ([
      [gl.VERTEX_SHADER, VERTEX_SHADER],
      [gl.FRAGMENT_SHADER, FRAGMENT_SHADER],
    ])) {
      const shader = /** @type {WebGLShader} */ (gl.createShader(kind));
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(this.#program, shader);
    }
    gl.linkProgram(this.#program);
    gl.useProgram(this.#program);
    gl.enable(gl.DEPTH_TEST);
    gl.depthFunc(gl.LEQUAL);

    const corners = new Uint32Array(mesh, avatar.vertices * VERTEX_BYTES);
    gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
    gl.bufferData(gl.ARRAY_BUFFER, new Uint8Array(mesh, 0, corners.byteOffset), gl.STATIC_DRAW);
    gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, gl.createBuffer());
    gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, corners, gl.STATIC_DRAW);
    let offset = 0;
    ATTRIBUTES.forEach((count, location) => {
      gl.enableVertexAttribArray(location);
      gl.vertexAttribPointer(location, count, gl.FLOAT, false, VERTEX_BYTES, offset);
      offset += 4 * count;
    });
    const whole = { triangles: { start: 0, end: corners.length / 3 }, colour: CLAY, cutoff: 0, texture: null };
    this.#parts = avatar.parts.length ? avatar.parts : [whole];

    this.#addTexture(null, new ImageData(new Uint8ClampedArray(4).fill(255), 1));
    gl.activeTexture(gl.TEXTURE1);
    gl.bindTexture(gl.TEXTURE_2D, gl.createTexture());
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
    gl.uniform1i(this.#uniform("moves"), 1);
  }

  /** @param {string} name */
  #uniform(name) {
    return this.#gl.getUniformLocation(this.#program, name);
  }

  /** How many textures have arrived. Parts show in their plain colours until theirs does, or if it is broken. */
  get textureCount() {
    return this.#textures.size;
  }

  async #fetchTextures() {
    for (const part of new Set(this.#parts.map(({ texture }) => texture))) {
      if (part !== null && !this.#gl.isContextLost()) await this.#fetchTexture(part).catch(() => {});
    }
  }

  /** @param {number} part */
  async #fetchTexture(part) {
    const file = await (await request(`avatar/texture?part=${part}`)).blob();
    const picture = await createImageBitmap(file, { premultiplyAlpha: "none" });
    this.#addTexture(part, picture);
    picture.close();
  }

  /** @param {number | null} part @param {TexImageSource} picture */
  #addTexture(part, picture) {
    const [gl, texture] = [this.#gl, this.#gl.createTexture()];
    gl.activeTexture(gl.TEXTURE0);
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, picture);
    gl.generateMipmap(gl.TEXTURE_2D);
    this.#textures.set(part, texture);
  }

  /**
   * Draws the avatar over a whole canvas.
   * @param {CanvasRenderingContext2D} pen @param {Orbit} orbit @param {number[][]} moves
   * @returns {boolean} Whether it could, since browsers take graphics memory back when they please.
   */
  draw(pen, orbit, moves) {
    const [gl, { width, height }] = [this.#gl, pen.canvas];
    if (gl.isContextLost()) return false;
    if (gl.canvas.width !== width || gl.canvas.height !== height) Object.assign(gl.canvas, { width, height });
    gl.viewport(0, 0, width, height);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    const focal = 2 * FOCAL * Math.min(width, height);
    gl.uniform2f(this.#uniform("focal"), focal / width, focal / height);
    gl.uniform3fv(this.#uniform("eye"), orbit.eye);
    gl.uniformMatrix3fv(this.#uniform("axes"), false, orbit.axes.flat());
    const texels = new Float32Array(8 * moves.length);
    moves.forEach((move, bone) => texels.set(move, 8 * bone));
    gl.activeTexture(gl.TEXTURE1);
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA32F, 2, moves.length, 0, gl.RGBA, gl.FLOAT, texels);
    gl.activeTexture(gl.TEXTURE0);
    for (const {
      triangles: { start, end },
      colour,
      cutoff,
      texture,
    } of this.#parts) {
      gl.bindTexture(gl.TEXTURE_2D, this.#textures.get(texture) ?? this.#textures.get(null) ?? null);
      gl.uniform4fv(
        this.#uniform("colour"),
        colour.map((channel) => channel / 255),
      );
      gl.uniform1f(this.#uniform("cutoff"), cutoff);
      gl.drawElements(gl.TRIANGLES, 3 * (end - start), gl.UNSIGNED_INT, 3 * start * Uint32Array.BYTES_PER_ELEMENT);
    }
    pen.drawImage(gl.canvas, 0, 0);
    return true;
  }

  free() {
    this.#gl.getExtension("WEBGL_lose_context")?.loseContext();
  }
}
