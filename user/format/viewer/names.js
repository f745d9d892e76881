/** Taking method names apart, to show the part that matters most. */

import { span } from "./dom.js";

const PACKAGE = /^(?:[\w$]+\/)+(?=[^/ ]+[.$])|^(?:[a-z_][a-z0-9_]*\.)+(?=[A-Z])/;

/** @param {string} name */
export function packageOf(name) {
  return PACKAGE.exec(name)?.[0] ?? "";
}

/**
 * The name with its package faint.
 * @param {string} name
 */
export function nameElement(name) {
  const prefix = packageOf(name);
  return span("name", span("package", prefix), name.slice(prefix.length));
}

/**
 * What fits in a box: the package goes first, then the class, and only then the end.
 * @param {CanvasRenderingContext2D} context
 * @param {string} name
 * @param {number} room
 */
export function fitName(context, name, room) {
  const fits = (/** @type {string} */ text) =>
    text.length * 3 < room && context.measureText(text).width <= room;
  const whole = name.replace(/_\[k\]$/, "");
  if (fits(whole)) return whole;
  const prefix = packageOf(whole);
  let text = whole.slice(prefix.length);
  if (fits(text)) return text;
  if (prefix && text.includes(".")) text = text.slice(text.indexOf(".") + 1);
  if (fits(text)) return text;

  const letters = [...text.slice(0, room / 3)];
  let count = Math.min(letters.length, Math.floor(room / 5.5));
  while (count > 1 && !fits(`${letters.slice(0, count).join("")}…`)) count -= Math.ceil(count / 16);
  return count > 1 ? `${letters.slice(0, count).join("")}…` : "";
}
