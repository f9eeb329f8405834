// Messages, questions and the file picker.

/** @import { Listing } from "./types" */
import { Refusal, call } from "./api.js";
import { button, element, find, input, make, say, sentence } from "./dom.js";

/** Milliseconds for which good news shows. Bad news stays until it is clicked or replaced. */
const NEWS = 5000;
/** Milliseconds after which work is worth a word. */
const SLOW = 600;

const toast = button("toast");
let fading = 0;
toast.onclick = () => tell("");

/** @param {string} message @param {string} [tone] */
export function tell(message, tone = "good") {
  say(toast, message, tone);
  toast.hidden = !message;
  clearTimeout(fading);
  if (tone === "good") fading = setTimeout(() => (toast.hidden = true), NEWS);
}

/** @param {unknown} error @returns {string} */
const describe = (error) => sentence(error instanceof Refusal ? error.message : `${error}`);

/**
 * Does what the operator asked, and tells of any failure.
 * @param {() => Promise<string | void>} work It may return news.
 * @returns {Promise<void>}
 */
export async function attempt(work) {
  const slow = setTimeout(() => document.querySelector("dialog[open]") || tell("Working…", ""), SLOW);
  try {
    tell((await work()) ?? "");
  } catch (error) {
    tell(describe(error), "bad");
  } finally {
    clearTimeout(slow);
  }
}

/** @param {HTMLDialogElement} dialog @returns {Promise<string>} Its return value, which is empty if it was cancelled. */
function open(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue)));
}

/**
 * Asks for consent or, given a field's properties, for text.
 * @param {string} question @param {string} verb @param {{value?: string, placeholder?: string}} [field]
 * @returns {Promise<string>} Empty if it was cancelled.
 */
export async function ask(question, verb, field) {
  const dialog = find("#question", HTMLDialogElement);
  const answer = find("input", HTMLInputElement, dialog);
  Object.assign(answer, { value: "", placeholder: "", hidden: !field, disabled: !field }, field);
  say(find("span", HTMLElement, dialog), question);
  say(find(".primary", HTMLElement, dialog), verb);
  find("button", HTMLElement, dialog).onclick = () => dialog.close();
  const consent = await open(dialog);
  return consent && field ? answer.value.trim() : consent;
}

/**
 * Saves under a name, and asks before replacing a file.
 * @param {string} path @param {object} body
 * @returns {Promise<string | undefined>} The file's path, if it was saved.
 */
export async function saveAs(path, body) {
  try {
    return (await call("POST", path, body)).path;
  } catch (error) {
    if (!(error instanceof Refusal) || error.status !== 409) throw error;
    if (!(await ask(`${error.message}. Replace it?`, "Replace"))) return undefined;
    return (await call("POST", path, { ...body, replace: true })).path;
  }
}

/**
 * Lets the operator choose a file on the show's machine.
 * @param {string} title @param {string} kind
 * @returns {Promise<string>} Empty if it was cancelled.
 */
export function pick(title, kind) {
  const dialog = find("#picker", HTMLDialogElement);
  const [path, note] = [input("picker-path"), element("picker-note")];

  /** @param {string | null} [folder] */
  async function list(folder) {
    /** @type {Listing} */
    const listing = await call("GET", `files?${new URLSearchParams(folder ? { kind, folder } : { kind })}`);
    path.value = listing.folder;
    button("picker-up").onclick = () => browse(listing.parent ?? listing.folder);
    button("picker-home").onclick = () => browse(listing.home);
    const entries = listing.entries.map(({ name, path, is_folder }) => {
      const onclick = () => (is_folder ? browse(path) : dialog.close(path));
      return make(
        "button",
        { type: "button", className: is_folder ? "folder" : "", onclick },
        name + (is_folder ? "/" : ""),
      );
    });
    element("picker-entries").replaceChildren(...entries);
    element("picker-entries").scrollTop = 0;
    const more = listing.left_out ? `${listing.left_out} more are not listed. ` : "";
    say(
      note,
      entries.length ? `${more}Choose a file, or type a path and press Enter.` : "This folder has no such files.",
    );
  }

  /** @param {string | null} [folder] */
  const browse = (folder) => list(folder).catch((error) => say(note, describe(error)));

  find("form", HTMLFormElement, dialog).onsubmit = (event) => {
    event.preventDefault();
    // What is not a folder may be a file, and whoever opens it will say if it is not.
    const typed = path.value.trim().replace(/^"(.*)"$/, "$1");
    list(typed).catch(() => dialog.close(typed));
  };
  button("picker-cancel").onclick = () => dialog.close();
  say(element("picker-title"), title);
  element("picker-entries").replaceChildren();
  path.value = "";
  browse();
  return open(dialog);
}
