/** Sums by method. A stack counts once, however often a method recurs in it. */

/** @import { Tree, Weights } from "./stacks.js" */

/**
 * @param {Tree} tree
 * @param {Weights} weights
 * @param {number} methodCount
 * @returns {Weights}
 */
export function weighMethods({ method, end }, weights, methodCount) {
  const self = new Float64Array(methodCount);
  const total = new Float64Array(methodCount);
  const countedUntil = new Int32Array(methodCount);
  for (let node = 1; node < method.length; node++) {
    const id = method[node];
    self[id] += weights.self[node];
    if (node < countedUntil[id]) continue;
    total[id] += weights.total[node];
    countedUntil[id] = end[node];
  }
  return { self, total };
}

/**
 * The weight of the calls between one method and each of its callers, or callees.
 * @param {Tree} tree
 * @param {Weights} weights
 * @param {number} center
 * @param {"callers" | "callees"} side
 */
export function weighCalls({ method, end, parent }, weights, center, side) {
  /** @type {Map<number, number>} */
  const sums = new Map();
  /** @type {Map<number, number>} */
  const countedUntil = new Map();
  const wantsCallers = side === "callers";
  for (let node = 1; node < method.length; node++) {
    if (method[wantsCallers ? node : parent[node]] !== center || !weights.total[node]) continue;
    const other = method[wantsCallers ? parent[node] : node];
    if (other === 0 || node < (countedUntil.get(other) ?? 0)) continue;
    sums.set(other, (sums.get(other) ?? 0) + weights.total[node]);
    countedUntil.set(other, end[node]);
  }
  return sums;
}

/**
 * Self weight by kind of frame.
 * @param {Tree} tree
 * @param {Weights} weights
 * @param {Int32Array} kindOfFrame
 * @param {number} kindCount
 */
export function weighKinds({ frame }, { self }, kindOfFrame, kindCount) {
  const sums = new Float64Array(kindCount);
  for (let node = 1; node < frame.length; node++) {
    if (self[node]) sums[kindOfFrame[frame[node]]] += self[node];
  }
  return sums;
}
