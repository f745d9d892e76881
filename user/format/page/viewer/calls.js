/** The panel beside the table: one method's figures, callers, callees and code. */

import { describeCode } from "./annotation.js";
import { candidateLists, describeCandidates } from "./candidates.js";
import { figureTable, methodFigure } from "./card.js";
import { changeCell } from "./change.js";
import { methodLabel, valueCell } from "./columns.js";
import { element, make, refill, span } from "./dom.js";
import { METHOD_ACTIONS } from "./menu.js";
import { findCalls } from "./methods.js";
import { nameElement } from "./names.js";
import { formatCount } from "./numbers.js";
import { sumAt } from "./stacks.js";

/** @import { App } from "./main.js" */

const MAX_CALLS = 50;

/**
 * @param {App} app
 * @param {number} chosen
 * @param {"callers" | "callees"} direction
 */
function callList(app, chosen, direction) {
  const { model, profile } = app;
  const { sides, comparison, combined } = model;
  const calls = [...findCalls(model.tree, combined, chosen, direction)]
    .filter(([method]) => profile.isMethod[method])
    .map(([method, nodes]) => ({ method, nodes, weight: sumAt(combined.total, nodes) }))
    .sort((a, b) => b.weight - a.weight || a.method - b.method);
  const rows = calls.slice(0, MAX_CALLS).map(({ method, nodes }) => {
    const pair = sides.map((side) => side.measure(nodes, "through"));
    const cells = sides.map((side, i) =>
      valueCell(model, side, pair[i].value, side.methods.total[chosen]),
    );
    if (sides.length > 1)
      cells.push(changeCell(comparison?.judge(pair, "total"), () => model.presenceOf(method)));
    const name = profile.names[method];
    const button = make("button", { title: name }, ...methodLabel(model, method));
    cells.push(make("td", { className: "method" }, button));
    return make("tr", { onclick: () => app.showInTable(name) }, ...cells);
  });
  const count =
    calls.length > MAX_CALLS
      ? `the first ${MAX_CALLS} of ${formatCount(calls.length)}`
      : calls.length || "none";
  const titles =
    sides.length > 1 && rows.length ? [...sides.map(({ run }) => run.name), "change"] : [];
  const headings = titles.map((title) => make("th", { className: `side ${title}` }, title));
  return [
    make("h4", {}, direction, span("faint", ` ${count}`)),
    make(
      "table",
      { id: direction, className: "list" },
      make("thead", {}, ...(headings.length ? [make("tr", {}, ...headings)] : [])),
      make("tbody", {}, ...rows),
    ),
  ];
}

/**
 * @param {App} app
 * @param {number} chosen 0 for none.
 */
export function renderCalls(app, chosen) {
  const { model, profile } = app;
  const panel = element("calls");
  panel.hidden = !chosen;
  if (!chosen) return;
  const actions = METHOD_ACTIONS.map(({ key, label, run }) =>
    make("button", { title: `Key: ${key.toUpperCase()}`, onclick: () => run(app, chosen) }, label),
  );
  const lists = candidateLists(model, chosen);
  const code = describeCode(model, chosen);
  const calls = [...callList(app, chosen, "callers"), ...callList(app, chosen, "callees")];
  const { excerpts, listings } = profile.annotations;
  const back = { id: "all-methods", className: "link", onclick: () => app.update({ method: "" }) };
  panel.classList.toggle("wide", excerpts.length + listings.length > 0);
  refill(panel, [
    make("button", back, "‹ All methods"),
    make("h3", {}, nameElement(profile.names[chosen])),
    figureTable(model, [
      methodFigure(model, "Total", "total", chosen),
      methodFigure(model, "Self", "self", chosen),
    ]),
    ...(lists.length ? [describeCandidates(model, lists, MAX_CALLS)] : []),
    make("div", { className: "actions" }, ...actions),
    ...(code.hasText ? [...code.parts, ...calls] : [...calls, ...code.parts]),
  ]);
}
