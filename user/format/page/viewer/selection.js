/**
 * What the reader chose of the history: a span of time, and requests. The entries know neither, so
 * such a selection is summed from moments, into rows that a Side takes in the entries' place.
 */

import { formatShare } from "./numbers.js";
import { requestIndex } from "./requests.js";
import { MILLISECOND, SECOND, parseSpan } from "./spans.js";

/** @import { Entries, Run } from "./data.js" */
/** @import { History } from "./history.js" */
/** @import { Model } from "./model.js" */
/** @import { TimeSpan } from "./spans.js" */
/** @import { State } from "./state.js" */

/**
 * @typedef {object} RequestChoice
 * @property {Uint8Array} isChosen By request.
 * @property {number | null} limit The length that they exceed; null if they were chosen by id.
 */

/** Parts of a sample are multiples of this, so that sums are the same in any order. */
const LEAST_SAMPLES = 2 ** -20;

/** @param {State} state */
export function needsHistory({ pane, span, request, slower }) {
  return Boolean(pane || span || request || slower);
}

/**
 * @param {Model} model
 * @returns {RequestChoice | null}
 */
export function chooseRequests(model) {
  const { history } = model.profile;
  const { request, slower } = model.state;
  const limit = slower ? Math.round(Number(slower) * MILLISECOND) : NaN;
  if (!history || !(request || limit >= 0)) return null;
  return model.remember("requestChoice", [request, slower], () => {
    const { count, length } = history.requests;
    const isChosen = new Uint8Array(count);
    if (request) for (const i of requestIndex(model, history).withKey(request)) isChosen[i] = 1;
    else for (let i = 0; i < count && length[i] > limit; i++) isChosen[i] = 1;
    return { isChosen, limit: request ? null : limit };
  });
}

/**
 * The time that both the timeline and the span leave; null if neither is chosen.
 * @param {Model} model
 * @returns {TimeSpan | null}
 */
export function chosenTime(model) {
  const { steps, stepCount, state } = model;
  const span = parseSpan(state.span);
  if (!steps) return span;
  const [from, to] = steps.map((edge) => Math.round(model.secondsAt(edge) * SECOND));
  const end = steps[1] < stepCount ? to : Infinity;
  return span ? [Math.max(from, span[0]), Math.min(end, span[1])] : [from, end];
}

/**
 * By moment: how many it counts for; 0 if it is not of the event, or of the requests. A request that
 * was chosen by its id stands for itself alone.
 * @param {Model} model
 * @param {History} history
 * @param {"chosen" | "rest"} which
 */
export function momentScales(model, { moments }, which = "chosen") {
  const choice = chooseRequests(model);
  const { eventIndex } = model;
  return model.remember(`scales ${which}`, [choice, eventIndex], () => {
    const { event, request, scale, requestScale } = moments;
    const wanted = Number(which === "chosen");
    const isAlone = wanted && choice?.limit === null;
    const scales = new Float64Array(moments.length);
    for (let i = 0; i < scales.length; i++) {
      if (event[i] !== eventIndex) continue;
      if (!choice || (request[i] >= 0 && choice.isChosen[request[i]] === wanted))
        scales[i] = isAlone ? scale[i] : scale[i] * requestScale[i];
    }
    return scales;
  });
}

/**
 * The moments that pass every filter but those of time, with their scales.
 * @param {Model} model
 * @param {History} history
 * @param {Uint8Array} labelSets Those that pass.
 */
export function passingMoments(model, history, labelSets = model.allowedSets) {
  const scales = momentScales(model, history);
  const { dropped } = model;
  return model.remember("passingMoments", [scales, labelSets, dropped], () => {
    const { labels, node } = history.moments;
    const rows = new Int32Array(scales.length);
    let length = 0;
    for (let i = 0; i < rows.length; i++) {
      if (scales[i] && labelSets[labels[i]] && !dropped?.[node[i]]) rows[length++] = i;
    }
    return { rows: rows.subarray(0, length), scales };
  });
}

/**
 * The share of a moment that lies between two times.
 * @param {number} start
 * @param {number} spread
 * @param {number} from
 * @param {number} to
 */
export function partInside(start, spread, from, to) {
  if (!spread) return Number(start >= from && start < to);
  return Math.max(Math.min(start + spread, to) - Math.max(start, from), 0) / spread;
}

/**
 * @param {Model} model
 * @param {History} history
 * @param {Float64Array} scales
 * @param {TimeSpan} time
 * @returns {Entries}
 */
function sumMoments({ event, profile }, { moments }, scales, [from, to]) {
  const { start, spread, length } = moments;
  const least = event.unit === "nanoseconds" || event.unit === "bytes" ? 1 : LEAST_SAMPLES;
  const [rows, buckets] = [new Int32Array(length), new Int32Array(length)];
  const [values, counts] = [new Float64Array(length), new Float64Array(length)];
  let used = 0;
  for (let i = 0; i < length && start[i] < to; i++) {
    if (!scales[i]) continue;
    const part = partInside(start[i], spread[i], from, to);
    values[used] = Math.round((moments.value[i] * part * scales[i]) / least) * least;
    if (!(values[used] > 0)) continue;
    // The tests for noise need the samples that were kept, not those that they stand for.
    counts[used] = moments.count[i] * part;
    const middle = Math.max(start[i], from) + (part * spread[i]) / 2;
    buckets[used] = Math.max(middle, 0) / (profile.bucket * SECOND);
    rows[used++] = i;
  }
  const pick = (/** @type {Int32Array} */ column) => {
    const picked = new Int32Array(used);
    for (let row = 0; row < used; row++) picked[row] = column[rows[row]];
    return picked;
  };
  return {
    node: pick(moments.node),
    labels: pick(moments.labels),
    event: pick(moments.event),
    bucket: buckets.subarray(0, used),
    value: values.subarray(0, used),
    count: counts.subarray(0, used),
  };
}

/**
 * Says which samples have no moment, of those that the labels let pass.
 * @param {Model} model
 * @param {History} history
 * @param {Uint8Array} labelSets
 */
function describeGap(model, { moments, isPartial, isThinned, hasOnlyRequests }, labelSets) {
  const [whole] = model.wholeSides;
  const missingBySet = model.remember("missing", [whole], () => {
    const { eventIndex } = model;
    const sums = whole.labelSets.slice();
    for (let i = 0; i < moments.length; i++)
      if (moments.event[i] === eventIndex) sums[moments.labels[i]] -= moments.value[i];
    return sums;
  });
  const missing = missingBySet.reduce((sum, value, id) => sum + value * labelSets[id], 0);
  if (missing <= 0 || (isThinned && !isPartial && !hasOnlyRequests)) return "";
  const share = isThinned ? "part" : formatShare(missing, whole.total);
  const what = isPartial
    ? "came without exact times"
    : hasOnlyRequests
      ? "lies outside requests, where no exact times were kept"
      : "has no exact time";
  return `Leaves out the ${share} of the profile that ${what}.`;
}

/**
 * How far to trust what is summed from the moments of the chosen requests, or of all.
 * @param {Model} model
 * @param {History} history
 * @param {Uint8Array} labelSets Those that pass.
 */
export function judgeMoments(model, history, labelSets = model.allowedSets) {
  const choice = chooseRequests(model);
  const scales = momentScales(model, history);
  const isEstimate = model.remember("isEstimate", [scales], () => {
    const mayBeGone = !choice || (choice.limit ?? Infinity) < history.wholeFrom;
    return history.isThinned && (mayBeGone || scales.some((scale) => scale > 1));
  });
  // A request has all of its own moments, unless some were in a profile that kept none.
  const mayLack = !choice || history.isPartial;
  return new Judgement(isEstimate, mayLack ? describeGap(model, history, labelSets) : "");
}

export class Judgement {
  /**
   * @param {boolean} isEstimate
   * @param {string} gap
   */
  constructor(isEstimate, gap) {
    this.isEstimate = isEstimate;
    this.gap = gap;
    const estimate = "Estimated: the history was thinned, and what it kept is scaled up.";
    this.caveat = [isEstimate && estimate, gap].filter(Boolean).join(" ");
  }

  /** @param {string} amount */
  qualify(amount) {
    return this.isEstimate ? `about ${amount}` : this.gap ? `at least ${amount}` : amount;
  }
}

export class Selection {
  /**
   * @param {Model} model
   * @param {History} history
   */
  constructor(model, history) {
    const time = chosenTime(model) ?? [-Infinity, Infinity];
    const [run] = model.profile.runs;
    const sum = (/** @type {"chosen" | "rest"} */ which) =>
      sumMoments(model, history, momentScales(model, history, which), time);
    const compares = Boolean(model.state.rest && chooseRequests(model));
    /** @type {Run[]} */
    this.runs = compares
      ? /** @type {const} */ (["rest", "chosen"]).map((name) => ({
          ...run,
          name,
          entries: sum(name),
        }))
      : [{ ...run, entries: sum("chosen") }];
    this.model = model;
    this.history = history;
  }

  /** By run. Unlike the runs, they depend on the label filters. */
  get judgements() {
    const own = judgeMoments(this.model, this.history);
    return this.runs.length > 1 ? [new Judgement(this.history.isThinned, own.gap), own] : [own];
  }

  get caveat() {
    return this.judgements[0].caveat;
  }
}

/**
 * Null if the entries can answer.
 * @param {Model} model
 */
export function selectMoments(model) {
  const { history } = model.profile;
  const { span, time, rest } = model.state;
  const choice = chooseRequests(model);
  if (!history || !(choice || parseSpan(span))) return null;
  const inputs = [choice, span, time, rest, model.eventIndex];
  return model.remember("selection", inputs, () => new Selection(model, history));
}
