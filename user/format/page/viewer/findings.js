/** The findings, which jprof has worked out and worded. A click on one shows its frames. */

import { element, make, span } from "./dom.js";
import { resetState } from "./state.js";

/** @import { App } from "./main.js" */

/**
 * @typedef {object} FindingLine
 * @property {string} text
 * @property {string} event That which shows it, or "".
 * @property {string[]} frames Their methods' names, without lines or parameters.
 */

/** @typedef {{rule: string, title: string, lines: FindingLine[]}} Finding */

/**
 * A search for just these methods, which is the plain name where that finds no other.
 * @param {string[]} names
 * @param {string[]} methods
 */
function searchFor(names, methods) {
  if (!methods.length) return "";
  const escaped = methods.map((method) => method.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const exact = `^(${escaped.join("|")})($|[:( ])`;
  const pattern = new RegExp(exact);
  const others = names.some((name) => name.includes(methods[0]) && !pattern.test(name));
  return methods.length > 1 || others ? exact : methods[0];
}

/**
 * Whether the page leaves out or regroups some of what the findings are shares of.
 * @param {import("./state.js").State} state
 */
function isNarrowed({
  time,
  span: exact,
  request,
  slower,
  focus,
  label,
  track,
  drop,
  hide,
  hideKind,
}) {
  return [time, exact, request, slower, focus, label, track, drop, hide, hideKind].some(
    ({ length }) => length > 0,
  );
}

/**
 * @param {App} app
 * @param {FindingLine} line
 */
function findingLine(app, { text, event, frames }) {
  if (!event) return span("", text);
  const show = () => {
    const search = searchFor(app.profile.names, frames);
    app.update({ ...resetState(app.state, app.initial), event, search, view: "graph" });
  };
  return make("button", { title: "Show its frames", onclick: show }, text);
}

/**
 * @param {App} app
 * @param {HTMLDetailsElement} panel
 */
function fillFindings(app, panel) {
  const { findings } = app.profile;
  const titles = [...new Set(findings.map(({ title }) => title))].join(", ");
  const items = findings.map(({ lines }) =>
    make("li", {}, ...lines.flatMap((line) => [findingLine(app, line), " "])),
  );
  const count = `${findings.length} finding${findings.length > 1 ? "s" : ""}`;
  const clear = make("button", { onclick: () => app.reset() }, "Reset the view");
  const scope = span("when-narrowed", " in the whole profile");
  panel.append(
    make("summary", {}, make("b", {}, count), scope, `: ${titles}`),
    make("ul", {}, ...items),
    make("p", { className: "when-narrowed" }, clear, " to see their shares and causes."),
  );
  panel.open = innerWidth >= 800 && innerHeight >= 600 && findings.length <= 3;
  panel.hidden = false;
}

/** @param {App} app */
export function renderFindings(app) {
  const panel = /** @type {HTMLDetailsElement} */ (element("findings"));
  if (panel.hidden && app.profile.findings.length) fillFindings(app, panel);
  panel.classList.toggle("narrowed", isNarrowed(app.state));
}
