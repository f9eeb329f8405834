// Calls to the API.

/** Milliseconds after which a poll gives up, so that a dead network shows as one. */
const POLL_PATIENCE = 5000;
/** Milliseconds before a poll that failed is tried again. */
const RETRY = 500;

/** An answer other than success, or with status 0 no answer. */
export class Refusal extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/**
 * Gets a whole answer, so that every failure of the network is a Refusal.
 * @param {string} path @param {RequestInit} [options] @returns {Promise<Response>}
 */
export async function request(path, options) {
  const silence = () => Promise.reject(new Refusal("there is no answer from duetcap", 0));
  const started = await fetch(`api/${path}`, options).catch(silence);
  const response = new Response(await started.arrayBuffer().catch(silence), started);
  if (response.ok) return response;
  // The program has restarted with another token, and the page's own address asks for it.
  if (response.status === 401) location.reload();
  const { error } = await response.json().catch(() => ({ error: response.statusText }));
  throw new Refusal(error, response.status);
}

/** @param {string} method @param {string} path @param {object} [body] @returns {Promise<any>} */
export async function call(method, path, body) {
  const headers = { "content-type": "application/json" };
  return (await request(path, { method, headers, body: JSON.stringify(body) })).json();
}

/** A GET that is part of a poll. @param {string} path @returns {Promise<Response>} */
export function glance(path) {
  return request(path, { signal: AbortSignal.timeout(POLL_PATIENCE) });
}

/**
 * Repeats a step, one at a time and only while the page shows, until it returns false.
 * @param {number} interval Milliseconds.
 * @param {() => Promise<boolean | void>} step
 * @returns {Promise<void>}
 */
export async function poll(interval, step) {
  for (;;) {
    let due = performance.now() + interval;
    try {
      if ((await step()) === false) return;
    } catch (error) {
      // The header tells of a lost connection. Anything else is a bug, which must not end the poll.
      if (!(error instanceof Refusal)) reportError(error);
      due = performance.now() + RETRY;
    }
    await new Promise((resume) => setTimeout(resume, due - performance.now()));
    if (document.hidden) await new Promise(requestAnimationFrame);
  }
}
