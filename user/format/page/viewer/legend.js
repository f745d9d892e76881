/** The key to the colours. Kinds and states in it are also switches. */

import { KINDS, changeColor, kindColor, stateColor } from "./colors.js";
import { element, make, refill, span, swatch } from "./dom.js";
import { STATE_LABEL } from "./labels.js";
import { formatShares } from "./numbers.js";
import { colorScheme } from "./paint.js";
import { toggled } from "./state.js";

/** @import { App } from "./main.js" */
/** @import { Model } from "./model.js" */

/** @type {[label: string, before: number, after: number][]} */
const CHANGE_KEY = [
  ["Only", 1, 0],
  ["Halved", 2, 1],
  ["No clear change", 1, 1],
  ["Doubled", 1, 2],
  ["Only", 0, 1],
];

/**
 * Says which share is which, if there are two.
 * @param {Model} model
 */
export function sideNames({ sides }) {
  return sides.length > 1
    ? [span("sides faint", sides.map(({ run }) => run.name).join(" → "))]
    : [];
}

/**
 * A bit for each kind that a stack which passes the filters has, hidden or not.
 * @param {Model} model
 */
function presentKinds(model) {
  return model.remember("presentKinds", [model.filter], () => {
    const { kindsOnStack } = model;
    let kinds = 0;
    for (const { entryOf, run } of model.sides) {
      for (const entry of entryOf) kinds |= kindsOnStack[run.entries.node[entry]];
    }
    return kinds;
  });
}

/** @param {App} app */
function kindKey(app) {
  const { model, state } = app;
  const totals = model.sides.map((side) => side.total);
  const buttons = KINDS.flatMap(({ id, label }, kind) => {
    if (!(presentKinds(model) & (1 << kind))) return [];
    const values = model.sides.map((side) => side.kinds[kind]);
    const properties = {
      className: state.hideKind.includes(id) ? "off" : "",
      title: "The share of stacks that end in such a frame. Click to hide or show these frames.",
      onclick: () => app.update({ hideKind: toggled(state.hideKind, id) }),
    };
    const share = span("faint", values.some(Boolean) ? formatShares(values, totals) : "");
    return [make("button", properties, swatch(kindColor(kind)), label, share)];
  });
  return [...sideNames(model), ...buttons];
}

/** @param {App} app */
function stateKey(app) {
  const { model, state } = app;
  const { totals, values } = model.weighLabel(STATE_LABEL);
  const buttons = [...values].map(([name, weights]) => {
    const filter = `${STATE_LABEL}=${name}`;
    const properties = {
      ariaPressed: String(state.label.includes(filter)),
      title: "Click to filter by this thread state.",
      onclick: () => app.update({ label: toggled(state.label, filter) }),
    };
    const share = span("faint", formatShares(weights, totals));
    return make("button", properties, swatch(stateColor(name)), name || "no state", share);
  });
  return [...sideNames(model), ...buttons];
}

/** @param {App} app */
function colorKey(app) {
  const scheme = app.state.view === "table" ? "kind" : colorScheme(app.model);
  if (scheme === "change")
    return CHANGE_KEY.map(([label, before, after]) => {
      const side = before && after ? "" : ` ${app.model.sides[after].run.name}`;
      return span("", swatch(changeColor(before, after)), label + side);
    });
  if (scheme === "package")
    return [span("faint", "Each Java package has a colour of its own; the rest is grey.")];
  return scheme === "kind" ? kindKey(app) : [];
}

/** @param {App} app */
export function renderLegend(app) {
  refill(element("legend"), colorKey(app));
  refill(element("states"), app.model.threadStates.length ? stateKey(app) : []);
}
