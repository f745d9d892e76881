/** Numbers as people read them. */

/** @import { ProfileEvent } from "./data.js" */

/** @type {[number, string][]} */
const TIME_UNITS = [
  [3600e9, "h"],
  [60e9, "min"],
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "µs"],
  [1, "ns"],
];
/** @type {[number, string][]} */
const BYTE_UNITS = [
  [2 ** 40, "TiB"],
  [2 ** 30, "GiB"],
  [2 ** 20, "MiB"],
  [2 ** 10, "KiB"],
  [1, "B"],
];

/**
 * @param {number} value
 * @param {[number, string][]} units
 */
function formatScaled(value, units) {
  const [size, name] = units.find(([least]) => value >= least) ?? units[units.length - 1];
  const scaled = value / size;
  return `${scaled >= 100 ? Math.round(scaled) : Number(scaled.toPrecision(3))} ${name}`;
}

/** @param {number} count */
export function formatCount(count) {
  return String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ",");
}

/**
 * A span of time can hold part of a wait, and so part of a sample.
 * @param {number} count
 */
function formatSamples(count) {
  if (count >= 100) return formatCount(count);
  return count > 0 && count < 0.005 ? "<0.01" : String(Number(count.toFixed(count < 1 ? 2 : 1)));
}

/** @param {number} seconds */
export function formatSeconds(seconds) {
  return formatScaled(seconds * 1e9, TIME_UNITS);
}

/** @param {number} nanoseconds */
export function formatTime(nanoseconds) {
  return nanoseconds ? formatScaled(nanoseconds, TIME_UNITS) : "0";
}

/**
 * A value with its unit only if that varies, as for a column.
 * @param {number} value
 * @param {ProfileEvent} event
 */
export function formatBare(value, { unit }) {
  if (unit === "nanoseconds") return formatTime(value);
  return unit === "bytes" ? formatScaled(value, BYTE_UNITS) : formatSamples(value);
}

/**
 * @param {number} value
 * @param {ProfileEvent} event
 */
export function formatValue(value, event) {
  if (event.unit === "nanoseconds" || event.unit === "bytes") return formatBare(value, event);
  const count = formatSamples(value);
  return `${count} ${count === "1" && event.unit === "samples" ? "sample" : event.unit}`;
}

/**
 * Never rounds a part to nothing, or to the whole.
 * @param {number} part
 * @param {number} whole
 */
export function formatShare(part, whole) {
  const percent = whole ? (100 * part) / whole : 0;
  if (percent === 0) return "0%";
  if (percent < 0.01) return "<0.01%";
  if (percent > 99.999999) return "100%";
  return `${Math.min(percent, 99.9).toFixed(percent < 1 ? 2 : 1)}%`;
}

/**
 * A difference of two shares, in percentage points.
 * @param {number} change
 */
export function formatChange(change) {
  const points = Math.abs(100 * change);
  if (points < 0.005) return "0";
  return `${change > 0 ? "+" : "−"}${points.toFixed(points < 1 ? 2 : 1)}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function fractionOf(part, whole) {
  return whole ? part / whole : 0;
}

/**
 * A share for each side, as in "31.0% → 0%". A side without samples has none.
 * @param {number[]} parts
 * @param {number[]} wholes
 */
export function formatShares(parts, wholes) {
  return parts.map((part, i) => (wholes[i] ? formatShare(part, wholes[i]) : "–")).join(" → ");
}
