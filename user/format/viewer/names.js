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
  return span("name", span("package", prefix), span("", name.slice(prefix.length)));
}

/**
 * What fits in a box: the method, then its class, and if there is still room, its package.
 * @param {CanvasRenderingContext2D} context
 * @param {string} name
 * @param {number} room
 * @returns {[text: string, packageName?: string]}
 */
export function fitName(context, name, room) {
  const fits = (/** @type {string} */ text) =>
    text.length * 3 < room && context.measureText(text).width <= room;
  const prefix = packageOf(name);
  const whole = name.slice(prefix.length).replace(/_\[k\]$/, "");
  if (fits(whole)) return [whole, prefix && fits(`${whole}  ${prefix}`) ? prefix.slice(0, -1) : ""];
  const method = whole.replace(prefix ? /^[^(]*\./ : /^\w+::/, "");
  if (fits(method)) return [method];

  const letters = [...method.slice(0, room / 3)];
  let count = Math.min(letters.length, Math.floor(room / 5.5));
  while (count > 1 && !fits(`${letters.slice(0, count).join("")}…`)) count -= Math.ceil(count / 16);
  return [count > 1 ? `${letters.slice(0, count).join("")}…` : ""];
}
