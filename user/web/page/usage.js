/** The use of an event over time, split by one label, and how to say it. */

import { formatBare } from "../../format/page/viewer/numbers.js";
import { askUsage } from "./requests.js";
import { roundStep } from "./times.js";

/** @import { Errand, Samples } from "./requests.js" */
/** @import { Period } from "./times.js" */

/**
 * @typedef {object} Series
 * @property {string | null} value "" if the samples lack the label; null for all further values.
 * @property {number[]} weights For each step.
 */

/**
 * @typedef {object} UsageAnswer
 * @property {{name: string, unit: string}[]} events
 * @property {Record<string, boolean>} keys Whether each label has several values.
 * @property {number[]} recorded The nanoseconds in which each step's samples were taken.
 * @property {Series[]} series The heaviest first.
 * @property {number} coarsest The nanoseconds of the longest step that the windows have.
 * @property {boolean} hidesRequests Whether the period has requests that its graph gets only if asked.
 */

const MOST_STEPS = 300;

/** @param {number[]} numbers */
export function sumOf(numbers) {
  return numbers.reduce((sum, number) => sum + number, 0);
}

export class Usage {
  /**
   * @param {UsageAnswer} answer
   * @param {{period: Period, step: number, by: string, event: string}} asked
   */
  constructor(answer, { period, step, by, event }) {
    const { events, keys, recorded, series, coarsest } = answer;
    this.hidesRequests = answer.hidesRequests;
    this.events = events;
    this.event = event || (events[0]?.name ?? "");
    this.unit = events.find(({ name }) => name === this.event)?.unit ?? "count";
    this.keys = keys;
    this.recorded = recorded;
    this.sliver = Math.min(Math.max(...recorded), 1e9) / 2;
    this.series = series;
    this.period = period;
    this.step = step;
    this.coarsest = coarsest / 1e6;
    this.by = by;
    this.all = this.merge(series);
  }

  /**
   * @param {Samples} samples
   * @param {string} event
   * @param {string} by "" asks only which labels there are.
   * @param {Errand} errand
   */
  static async load(samples, event, by, errand) {
    const { period } = samples;
    /** @param {number} step */
    const ask = async (step) => {
      const answer = await askUsage({ event, sides: [samples] }, by, step, errand);
      return new Usage(answer, { period, step, by, event });
    };
    const usage = await ask(by ? roundStep((period.until - period.since) / MOST_STEPS) : 0);
    // Steps that are shorter than the windows' own would be empty in turns.
    return by && usage.coarsest > usage.step ? ask(roundStep(usage.coarsest)) : usage;
  }

  /** Whether the period falls between the middles of two of the windows' steps. */
  get isTooShort() {
    return !sumOf(this.recorded) && this.coarsest > 0;
  }

  /**
   * A window's last milliseconds may be alone in a step, where one sample would make a false peak.
   * @param {number} first
   * @param {number} end
   */
  isRecorded(first, end) {
    return sumOf(this.recorded.slice(first, end)) > this.sliver;
  }

  /** @param {Series[]} series */
  merge(series) {
    return this.recorded.map((_, i) => sumOf(series.map(({ weights }) => weights[i])));
  }

  /**
   * Weight for each recorded second, so that a gap between windows lowers no figure.
   * @param {number[]} weights
   * @param {number} first
   * @param {number} end
   */
  rate(weights, first = 0, end = weights.length) {
    const seconds = sumOf(this.recorded.slice(first, end)) / 1e9;
    return seconds && sumOf(weights.slice(first, end)) / seconds;
  }

  /** @param {number[]} weights */
  rates(weights) {
    return weights.map((_, i) => (this.isRecorded(i, i + 1) ? this.rate(weights, i, i + 1) : 0));
  }

  /**
   * @param {number} first
   * @param {number} end
   * @returns {Period}
   */
  periodOfSteps(first, end) {
    const { since, until } = this.period;
    return { since: since + first * this.step, until: Math.min(since + end * this.step, until) };
  }

  /** @param {number} weight */
  formatWeight(weight) {
    return formatBare(weight, { name: this.event, unit: this.unit });
  }

  /** @param {number} rate */
  formatRate(rate) {
    if (this.unit === "bytes" || this.event === "lock") return `${this.formatWeight(rate)}/s`;
    const amount = this.unit === "nanoseconds" ? rate / 1e9 : rate;
    const digits = amount.toLocaleString("en", { maximumSignificantDigits: 3 });
    const text = amount && amount < 0.001 ? "<0.001" : digits;
    if (this.unit !== "nanoseconds") return `${text}/s`;
    return `${text} ${this.event === "cpu" ? "core" : "thread"}${text === "1" ? "" : "s"}`;
  }

  /** @param {Series} series */
  nameOf({ value }) {
    return value === null ? "All others" : value || `No ${this.by}`;
  }
}
