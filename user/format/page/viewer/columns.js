/** The columns of the table of methods. */

import { changeCell } from "./change.js";
import { kindColor } from "./colors.js";
import { make, span, swatch, withBar } from "./dom.js";
import { HOLDER_LABEL, labelValue } from "./labels.js";
import { briefName, nameElement } from "./names.js";
import { formatBare, formatShare, formatShares, formatValue, fractionOf } from "./numbers.js";
import { ROLE, findDetail } from "./roles.js";

/** @import { Model } from "./model.js" */
/** @import { Side } from "./side.js" */

/**
 * @typedef {object} Column
 * @property {string} id
 * @property {string} title
 * @property {string} className
 * @property {(method: number) => HTMLElement} cell
 * @property {(method: number) => number} [rank] The greatest comes first.
 */

const MAX_PARTS = 2;
const MAX_PARTS_IN_TITLE = 12;

/**
 * A comparison leaves the value to the cell's title, and so leaves room for names.
 * @param {Model} model
 * @param {Side} side
 * @param {number} value
 * @param {number} fullBar
 */
export function valueCell({ event, sides }, side, value, fullBar) {
  const cell = make(
    "td",
    { className: "number", title: formatValue(value, event) },
    ...(sides.length > 1 ? [] : [span("faint", formatBare(value, event))]),
    span("share", formatShares([value], [side.total])),
  );
  return withBar(cell, fractionOf(value, fullBar));
}

/**
 * By method: the kind of its heaviest node.
 * @param {Model} model
 */
function methodKinds(model) {
  return model.remember("methodKinds", [model.sides], () => {
    const { total } = model.combined;
    const { frame, method } = model.tree;
    const kinds = new Uint8Array(model.profile.names.length);
    const heaviest = new Float64Array(kinds.length);
    for (let node = 1; node < frame.length; node++) {
      if (total[node] <= heaviest[method[node]]) continue;
      heaviest[method[node]] = total[node];
      kinds[method[node]] = model.profile.frames.kind[frame[node]];
    }
    return kinds;
  });
}

/**
 * @param {Model} model
 * @param {number} method
 */
export function methodLabel(model, method) {
  return [swatch(kindColor(methodKinds(model)[method])), nameElement(model.profile.names[method])];
}

/**
 * @param {Model} model
 * @param {"self" | "total"} name
 * @param {string} title
 * @returns {Column[]}
 */
function measureColumns(model, name, title) {
  const { sides, comparison } = model;
  const columns = sides.map((side, i) => {
    const values = side.methods[name];
    const greatest = values.reduce((a, b) => Math.max(a, b));
    return {
      id: i < sides.length - 1 ? `${name}Before` : name,
      title: `${title} ${side.run.name}`.trim(),
      className: "number",
      rank: (/** @type {number} */ method) => values[method],
      cell: (/** @type {number} */ method) => valueCell(model, side, values[method], greatest),
    };
  });
  if (sides.length === 1) return columns;
  const changeOf = (/** @type {number} */ method) => comparison?.changes.get(method)?.[name];
  columns.push({
    id: `${name}Change`,
    title: `${title} change`,
    className: "number change",
    rank: (method) => changeOf(method)?.difference ?? 0,
    cell: (method) =>
      changeCell(changeOf(method), name === "total" ? () => model.presenceOf(method) : undefined),
  });
  return columns;
}

/**
 * Splits each method's self value, and names the largest parts.
 * @param {Model} model
 * @param {string} title
 * @param {(side: Side, row: number) => string} partOf
 * @returns {Column}
 */
function partColumn(model, title, partOf) {
  const { sides, tree } = model;
  const methods = model.remember(`parts ${title}`, [sides], () => {
    /** @type {Map<number, Map<string, number[]>>} */
    const sums = new Map();
    sides.forEach((side, i) =>
      side.owners.forEach((owner, row) => {
        const parts = sums.get(tree.method[owner]) ?? new Map();
        const part = partOf(side, row);
        const values = parts.get(part) ?? sides.map(() => 0);
        values[i] += side.value(row);
        sums.set(tree.method[owner], parts.set(part, values));
      }),
    );
    return sums;
  });
  const cell = (/** @type {number} */ method) => {
    const wholes = sides.map((side) => side.methods.self[method]);
    const parts = [...(methods.get(method) ?? [])].sort(
      (a, b) => model.combine(b[1]) - model.combine(a[1]) || (a[0] < b[0] ? -1 : 1),
    );
    const hasShares = parts.length > 1 && sides.length === 1;
    const texts = parts
      .slice(0, MAX_PARTS)
      .map(
        ([name, [value]]) =>
          briefName(name) + (hasShares ? ` ${formatShare(value, wholes[0])}` : ""),
      );
    if (parts.length > MAX_PARTS) texts.push(`${parts.length - MAX_PARTS} more`);
    const all = parts
      .slice(0, MAX_PARTS_IN_TITLE)
      .map(([name, values]) => `${name} ${formatShares(values, wholes)}`);
    return make("td", { className: "parts", title: all.join("\n") }, texts.join(", "));
  };
  return { id: title.toLowerCase(), title, className: "parts", cell };
}

/**
 * The state or class, and a lock's holder, where the samples have them.
 * @param {Model} model
 */
export function partColumns(model) {
  const { sides, tree, profile } = model;
  const { names, frames, labelSets } = profile;
  const role = model.remember("leafRole", [sides], () => {
    let greatest = 0;
    for (const side of sides) {
      for (const leaf of side.leaves)
        greatest = Math.max(greatest, frames.role[tree.frame[findDetail(tree, frames.role, leaf)]]);
    }
    return greatest;
  });
  const detail = (/** @type {Side} */ side, /** @type {number} */ row) => {
    const node = findDetail(tree, frames.role, side.leaves[row]);
    const name = names[tree.method[node]];
    if (!node) return role === ROLE.class ? "unknown" : "running";
    return frames.role[tree.frame[node]] === ROLE.state ? name.slice(1, -1) : name;
  };
  const holder = (/** @type {Side} */ side, /** @type {number} */ row) =>
    labelValue(labelSets[side.labelSet(row)], HOLDER_LABEL) || "unknown";
  const columns = [];
  if (role >= ROLE.state)
    columns.push(partColumn(model, role === ROLE.class ? "Class" : "State", detail));
  if (model.labelSets.some((set) => labelValue(set, HOLDER_LABEL)))
    columns.push(partColumn(model, "Holder", holder));
  return columns;
}

/**
 * @param {Model} model
 * @returns {Column[]}
 */
export function tableColumns(model) {
  const cell = (/** @type {number} */ method) =>
    make(
      "td",
      { className: "method", title: model.profile.names[method] },
      ...(model.comparison?.causes.includes(method) ? [span("cause", "cause")] : []),
      ...methodLabel(model, method),
    );
  return [
    ...measureColumns(model, "self", "Self"),
    ...measureColumns(model, "total", "Total"),
    { id: "name", title: "Method", className: "method", rank: (method) => -method, cell },
    ...partColumns(model),
  ];
}
