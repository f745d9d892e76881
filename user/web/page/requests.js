/** Asks the server. Paths are relative, so the secret in the page's own path goes with them. */

import { SIDE_PREFIXES } from "./view.js";

/** @import { Period } from "./times.js" */
/** @import { FoundTrace } from "./trace.js" */

/** @typedef {Period & {now: number, windows: number, last: number}} StoreState */
/** @typedef {{period: Period, match: string[]}} Samples */
/** @typedef {{event: string, sides: Samples[], listsRequests?: boolean}} Question */
/** @typedef {{signal?: AbortSignal, notes?: Set<string>}} Errand `notes` gets what an answer lacks. */

export const NO_DATA = 404;
export const BUSY = 503;

export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {number} status
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/**
 * @param {string} path
 * @param {Errand} errand
 */
async function ask(path, { signal, notes }) {
  const response = await fetch(path, { signal }).catch(() => {
    signal?.throwIfAborted();
    throw new Refusal("jprof serve does not answer. Is it still running?", 0);
  });
  for (const note of JSON.parse(response.headers.get("Jprof-Notes") ?? "[]")) notes?.add(note);
  if (!response.ok) throw new Refusal((await response.text()).trim(), response.status);
  return response;
}

/** @param {Question} question */
function parametersOf({ event, sides, listsRequests }) {
  const parameters = new URLSearchParams(event ? { event } : {});
  if (listsRequests) parameters.set("requests", "1");
  sides.forEach(({ period, match }, i) => {
    parameters.set(`${SIDE_PREFIXES[i]}since`, String(period.since));
    parameters.set(`${SIDE_PREFIXES[i]}until`, String(period.until));
    for (const text of match) parameters.append(`${SIDE_PREFIXES[i]}match`, text);
  });
  return parameters;
}

/** @returns {Promise<StoreState>} */
export async function askState() {
  return (await ask("state", {})).json();
}

/**
 * @param {Question} question With one side.
 * @param {string} by
 * @param {number} step 0 for one step.
 * @param {Errand} errand
 */
export async function askUsage(question, by, step, errand) {
  const split = new URLSearchParams({ by, step: String(step) });
  return (await ask(`usage?${parametersOf(question)}&${split}`, errand)).json();
}

/**
 * Looks through the whole store.
 * @param {string} match
 * @param {Errand} errand
 * @returns {Promise<FoundTrace>}
 */
export async function askTrace(match, errand) {
  return (await ask(`trace?${new URLSearchParams({ match })}`, errand)).json();
}

/**
 * @param {string} path
 * @param {Question} question
 * @param {Errand} errand
 */
export async function askFile(path, question, errand) {
  const response = await ask(`${path}?${parametersOf(question)}`, errand);
  const [, name = ""] = /"(.*)"/.exec(response.headers.get("Content-Disposition") ?? "") ?? [];
  return { name, blob: await response.blob() };
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
