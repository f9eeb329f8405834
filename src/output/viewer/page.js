// Starts Rerun's web viewer on the stream of the server that sent this page.

/* global wasm_bindgen */

/** @returns {Promise<void>} */
async function start() {
  // @ts-expect-error: rerun.js declares it.
  const rerun = wasm_bindgen;
  await rerun({ module_or_path: "rerun.wasm" });
  const viewer = new rerun.WebHandle({
    url: `rerun+${location.origin}/proxy`,
    hide_welcome_screen: true,
    panel_state_overrides: { top: "Hidden" },
  });
  await viewer.start(document.querySelector("canvas"));
}

const note = /** @type {HTMLElement} */ (document.getElementById("status"));
start().then(
  () => note.remove(),
  (error) => (note.textContent = `The viewer cannot start: ${error}`),
);
