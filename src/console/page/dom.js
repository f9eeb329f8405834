// Finding, making and filling elements. Text is only ever set as text, never as markup.

/**
 * @template {Element} T
 * @param {string} selector @param {new () => T} kind @param {ParentNode} [within]
 * @returns {T}
 */
export function find(selector, kind, within = document) {
  const found = within.querySelector(selector);
  if (found instanceof kind) return found;
  throw new Error(`the page has no ${selector}`);
}

/** @param {string} id @returns {HTMLElement} */
export const element = (id) => find(`#${id}`, HTMLElement);
/** @param {string} id @returns {HTMLButtonElement} */
export const button = (id) => find(`#${id}`, HTMLButtonElement);
/** @param {string} id @returns {HTMLInputElement} */
export const input = (id) => find(`#${id}`, HTMLInputElement);
/** @param {string} id @returns {HTMLSelectElement} */
export const select = (id) => find(`#${id}`, HTMLSelectElement);

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Partial<HTMLElementTagNameMap[Tag]>} properties @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * Gives a parent this many copies of a template. Those that it has stay, and keep the focus.
 * @param {HTMLElement} parent @param {string} template @param {number} count
 * @param {(copy: HTMLElement, index: number) => void} start Called for each new copy.
 * @returns {HTMLElement[]}
 */
export function copies(parent, template, count, start) {
  while (parent.children.length > count) parent.lastElementChild?.remove();
  while (parent.children.length < count) {
    const fragment = document.importNode(find(`#${template}`, HTMLTemplateElement).content, true);
    start(parent.appendChild(find("*", HTMLElement, fragment)), parent.children.length - 1);
  }
  return /** @type {HTMLElement[]} */ ([...parent.children]);
}

/** @type {WeakMap<Element, string>} */
const shown = new WeakMap();

/**
 * Rebuilds an element's children only when their data has changed, so that an open menu stays open.
 * @template T
 * @param {Element} parent @param {T} data @param {(data: T) => Node[]} build
 */
export function rebuild(parent, data, build) {
  const text = JSON.stringify(data);
  if (shown.get(parent) !== text) parent.replaceChildren(...build(data));
  shown.set(parent, text);
}

/** Sets text, and the colour that goes with it. @param {HTMLElement} target @param {string} text @param {string} [tone] */
export function say(target, text, tone = "") {
  if (target.textContent !== text) target.textContent = text;
  target.dataset.tone = tone;
}

/**
 * Shows a setting in its control, unless someone is typing there.
 * @param {HTMLInputElement | HTMLSelectElement} control @param {string | number | boolean | null | undefined} value
 */
export function fill(control, value) {
  const [text, isTyping] = [`${value ?? ""}`, control.matches("input:focus")];
  if (control instanceof HTMLInputElement && control.type === "checkbox") control.checked = Boolean(value);
  else if (!isTyping && control.value !== text) control.value = text;
}

/** @param {HTMLInputElement} field @returns {number | null} */
export const numberIn = (field) => (field.value === "" ? null : field.valueAsNumber);

/** @param {HTMLInputElement | HTMLSelectElement} control @returns {string | number | boolean | null} */
export function valueIn(control) {
  if (control instanceof HTMLSelectElement || control.type === "text") return control.value.trim();
  return control.type === "checkbox" ? control.checked : numberIn(control);
}

/** The last part of a path. @param {string} path @returns {string} */
export const fileName = (path) => path.split(/[/\\]/).at(-1) ?? path;

/** The program's messages start in lower case and have no full stop. @param {string} text @returns {string} */
export const sentence = (text) => `${text.charAt(0).toUpperCase()}${text.slice(1)}${/[.!?…]$/.test(text) ? "" : "."}`;

/** A colour of the style sheet. @param {string} name @returns {string} */
export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** @param {HTMLCanvasElement} canvas @returns {CanvasRenderingContext2D} */
export const penOf = (canvas) => /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));

const SIDE_COLOURS = { left: colour("left"), right: colour("right"), middle: colour("text") };

/** The colour of a joint or a bone, by its side. @param {string} name @returns {string} */
export const sideColour = (name) =>
  SIDE_COLOURS[name.startsWith("left") ? "left" : name.startsWith("right") ? "right" : "middle"];
