/** Finding one trace: the box for its id, and what is known of its requests. */

import { element, make, span } from "../../format/page/viewer/dom.js";
import { formatCount, formatSeconds } from "../../format/page/viewer/numbers.js";
import { NO_DATA, Refusal, askTrace } from "./requests.js";
import { floorToSecond, formatLocal } from "./times.js";
import { fixedTimes, keyOf, valueOfMatch } from "./view.js";

/** @import { App } from "./main.js" */
/** @import { Errand } from "./requests.js" */
/** @import { View } from "./view.js" */

/**
 * @typedef {object} FoundTrace
 * @property {{service: string, endpoint: string, start: number, length: number}[]} requests The
 *   slowest, with their starts in Unix milliseconds and their lengths in nanoseconds.
 * @property {number} count Of all its requests.
 * @property {string[]} events Those of which it has samples.
 * @property {number} since The start of its first window.
 * @property {number} until The end of its last.
 * @property {boolean} seesWaits
 */

const TRACE_KEY = "trace_id";
const ID_DIGITS = 32;

export class MissingTrace extends Refusal {}

/**
 * Takes an id by itself, in a traceparent header or in a line of a log. Some tools group its digits,
 * or leave out its leading zeroes.
 * @param {string} text
 * @returns {string} "" if it holds no id, or several.
 */
export function parseTraceId(text) {
  const lower = text.toLowerCase();
  const whole = new Set(lower.match(/(?<![0-9a-f])[0-9a-f]{32}(?![0-9a-f])/g));
  if (whole.size) return whole.size === 1 ? [...whole][0] : "";
  const digits = lower.replace(/[\s"'-]/g, "");
  return /^[0-9a-f]{16,32}$/.test(digits) ? digits.padStart(ID_DIGITS, "0") : "";
}

/**
 * The id of the one trace that the view shows, or "".
 * @param {View} view
 */
export function traceOf({ showsProfile, sides }) {
  const ids = sides[0].match.filter((match) => keyOf(match) === TRACE_KEY).map(valueOfMatch);
  const isOne = showsProfile && sides.length === 1 && ids.length === 1;
  return isOne && /^[0-9a-f]{32}$/i.test(ids[0]) ? ids[0] : "";
}

/** @param {FoundTrace} found */
function describeTrace({ requests, count, seesWaits }) {
  const title = seesWaits
    ? "From its first sample to its last"
    : "From its first sample to its last. Waits were not recorded, so it lacks those at either end";
  const lines = [...requests]
    .sort((a, b) => a.start - b.start)
    .map(({ service, endpoint, start, length }) =>
      make(
        "li",
        {},
        make("b", {}, service || "No service"),
        span("endpoint", endpoint || "No endpoint"),
        span("", `${formatLocal(start)}.${String(start % 1000).padStart(3, "0")}`),
        make("span", { title }, length ? `at least ${formatSeconds(length / 1e9)}` : "one sample"),
      ),
    );
  const more = count - requests.length;
  return more ? [...lines, make("li", {}, `And ${formatCount(more)} shorter requests.`)] : lines;
}

export class TraceFinder {
  /** @type {{id: string, found: FoundTrace} | undefined} */
  last;

  /** @param {App} app */
  constructor(app) {
    const box = /** @type {HTMLInputElement} */ (element("find-trace"));
    box.oninput = () => box.setCustomValidity("");
    box.onkeydown = ({ key }) => {
      if (key !== "Enter" || !box.value.trim()) return;
      const id = parseTraceId(box.value);
      box.setCustomValidity(id ? "" : "Paste one trace id of 32 hex digits, or a traceparent.");
      if (!box.reportValidity()) return;
      box.value = "";
      this.last = undefined;
      const side = { since: "", until: "", match: [`${TRACE_KEY}=${id}`] };
      app.change({ showsProfile: true, by: "", listsRequests: false, sides: [side] }, true);
    };
  }

  /**
   * Describes the view's trace, if it has one. A view with no time gets that of the trace.
   * @param {View} view
   * @param {string} event
   * @param {Errand} errand
   * @returns {Promise<View>}
   */
  async follow(view, event, errand) {
    const id = traceOf(view);
    if (id !== this.last?.id) element("trace").replaceChildren();
    if (!id) return view;
    const found = id === this.last?.id ? this.last.found : await this.find(id, errand);
    element("trace").replaceChildren(...describeTrace(found));
    const [side] = view.sides;
    if (side.since || side.until) return view;
    const period = {
      since: floorToSecond(found.since) - 1000,
      until: floorToSecond(found.until) + 2000,
    };
    // Only wall has all of a request's time.
    const best = ["wall", event].find((name) => found.events.includes(name)) ?? found.events[0];
    return { ...view, event: best, sides: [{ ...side, ...fixedTimes(period) }] };
  }

  /**
   * @param {string} id
   * @param {Errand} errand
   */
  async find(id, errand) {
    const found = await askTrace(`${TRACE_KEY}=${id}`, errand).catch((error) => {
      const isMissing = error instanceof Refusal && error.status === NO_DATA;
      throw isMissing ? new MissingTrace(error.message, NO_DATA) : error;
    });
    errand.signal?.throwIfAborted();
    this.last = { id, found };
    return found;
  }
}
