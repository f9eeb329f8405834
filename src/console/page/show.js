// The page's copy of the show, and the ways to change the real one.

/** @import { Avatar, Config, Scene, Settings, Status } from "./types" */
import { call, glance, poll } from "./api.js";
import { attempt } from "./dialogs.js";
import { fill, valueIn } from "./dom.js";

const STATUS_INTERVAL = 250;
const SETTINGS_INTERVAL = 1000;

/**
 * A value that parts of the page follow.
 * @template T
 */
class Watched {
  /** @type {T | undefined} */
  value;
  /** @type {((value: T) => void)[]} */
  #watchers = [];

  /** @param {(value: T) => void} watcher */
  watch(watcher) {
    this.#watchers.push(watcher);
  }

  /** @param {T} value */
  set(value) {
    this.value = value;
    for (const watcher of this.#watchers) watcher(value);
  }
}

/** @type {Watched<Status>} */
export const status = new Watched();
/** @type {Watched<Settings>} */
export const settings = new Watched();
/** @type {Watched<Avatar>} */
export const avatar = new Watched();
/** @type {Watched<Scene>} */
export const scene = new Watched();
/** @type {Watched<boolean>} */
export const online = new Watched();
/** The open tab. @type {Watched<string>} */
export const tab = new Watched();
/** The index of the bone that the pose editor turns. @type {Watched<number>} */
export const bone = new Watched();

/** @type {Promise<unknown>} */
let queue = Promise.resolve();

/**
 * Makes calls that answer with the settings one at a time, so that each starts from the last one's answer.
 * @param {() => Promise<Settings>} work
 * @returns {Promise<void>}
 */
export function inTurn(work) {
  const turn = queue.then(async () => settings.set(await work()));
  queue = turn.catch(() => {});
  return turn;
}

async function refresh() {
  status.set(await (await glance("status")).json());
}

/** Changes the config, and tells of any failure. @param {(config: Config) => object} patch @returns {Promise<void>} */
export function change(patch) {
  return attempt(() => inTurn(async () => call("PATCH", "config", settings.value && patch(settings.value.config))));
}

/**
 * Ties a control to a setting.
 * @param {HTMLInputElement | HTMLSelectElement} control
 * @param {(config: Config) => string | number | boolean | null} read
 * @param {(value: string | number | boolean | null) => object} patch
 */
export function bind(control, read, patch) {
  settings.watch(({ config }) => fill(control, read(config)));
  control.onchange = () => {
    const value = valueIn(control);
    if (control.reportValidity()) change(() => patch(value));
  };
}

/** @returns {Promise<void>} */
export function save() {
  return inTurn(() => call("POST", "save"));
}

/**
 * Gives a command, and shows its effect at once.
 * @param {string} method @param {string} path @param {object} [body] @returns {Promise<any>}
 */
export async function command(method, path, body) {
  const answer = await call(method, path, body);
  await refresh();
  return answer;
}

export function follow() {
  poll(SETTINGS_INTERVAL, () => inTurn(async () => (await glance("config")).json()));
  poll(STATUS_INTERVAL, async () => {
    const before = status.value;
    await refresh().finally(() => online.set(status.value !== before));
  });
}
