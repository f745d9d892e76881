/** Spans of time, in nanoseconds from the run's start: in the URL, in words and along an axis. */

/** @typedef {[from: number, to: number]} TimeSpan */

export const SECOND = 1e9;
export const MILLISECOND = 1e6;
/** The URL and the chips give times to the microsecond. */
export const FINEST_TIME = 1e3;
const LONG_STEPS = [10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400];

/**
 * @param {string} text "FROM-TO" in seconds.
 * @returns {TimeSpan | null}
 */
export function parseSpan(text) {
  const [from, to] = text.split("-").map((seconds) => Math.round(Number(seconds) * SECOND));
  return from < to && Number.isFinite(to) ? [from, to] : null;
}

/** @param {number[]} edges */
export function spanText(edges) {
  return edges.map((edge) => Number((Math.max(edge, 0) / SECOND).toFixed(6))).join("-");
}

/**
 * @param {number} seconds
 * @param {number} [places] After the point, at most.
 */
export function formatOffset(seconds, places = seconds < 10 ? 3 : 2) {
  if (seconds < 120) return `${Number(seconds.toFixed(places))} s`;
  const [hours, minutes, rest] = [
    Math.floor(seconds / 3600),
    Math.floor(seconds / 60) % 60,
    Number((seconds % 60).toFixed(places)),
  ];
  return [hours && `${hours} h`, minutes && `${minutes} min`, rest && `${rest} s`]
    .filter(Boolean)
    .join(" ");
}

/** @param {number[]} edges */
export function formatSpan(edges, places = 6) {
  return edges.map((edge) => formatOffset(edge / SECOND, places)).join(" to ");
}

/**
 * The shortest round length of time that is at least this long.
 * @param {number} least
 */
export function roundStep(least) {
  const step = least > 5 * SECOND && LONG_STEPS.find((seconds) => seconds * SECOND >= least);
  if (step) return step * SECOND;
  const unit = least > 5 * SECOND ? 86400 * SECOND : FINEST_TIME;
  const power = unit * 10 ** Math.max(0, Math.floor(Math.log10(least / unit)));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/**
 * A span of this length, as near to this start as the bounds allow.
 * @param {number} start
 * @param {number} length
 * @param {TimeSpan} bounds
 * @returns {TimeSpan}
 */
export function spanWithin(start, length, [first, last]) {
  const from = Math.max(first, Math.min(start, last - length));
  return [from, Math.min(from + length, last)];
}

/** Where times lie across a chart. */
export class TimeScale {
  /**
   * @param {TimeSpan} sight
   * @param {number} left
   * @param {number} width
   */
  constructor([from, to], left, width) {
    this.from = from;
    this.to = to;
    this.left = left;
    this.width = width;
    /** The time that one pixel covers. */
    this.pixel = (to - from) / width;
  }

  /** @param {number} time One out of sight is at the edge. */
  x(time) {
    return this.left + Math.max(0, Math.min((time - this.from) / this.pixel, this.width));
  }

  /** @param {number} x */
  time(x) {
    return this.from + Math.max(0, Math.min(x - this.left, this.width)) * this.pixel;
  }

  /**
   * The span between two places, with round ends; null if they are the same.
   * @param {number[]} places
   * @returns {TimeSpan | null}
   */
  between(...places) {
    const step = roundStep(this.pixel);
    const edges = places.map((x) => Math.round(this.time(x) / step) * step);
    return edges[0] === edges[1] ? null : [Math.min(...edges), Math.max(...edges)];
  }
}
