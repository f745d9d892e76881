/** The keyboard. The help dialog in page.html lists these keys. */

import { isHosted } from "./address.js";
import { element } from "./dom.js";
import { METHOD_ACTIONS, closePanel, panelCommand } from "./menu.js";

/** @import { App } from "./main.js" */

const BUTTON_OF_KEY = new Map([
  ["i", "invert"],
  ["f", "icicle"],
  ["s", "heavy"],
  ["d", "theme"],
  ["?", "show-help"],
]);

/**
 * Undoes the most recent kind of thing first.
 * @param {App} app
 */
function escape(app) {
  if (closePanel() || app.pane.escape()) return;
  if (document.activeElement === app.searchBar.input) app.focusView();
  app.update(app.state.search ? { search: "" } : { zoom: "" });
}

/**
 * @param {App} app
 * @param {KeyboardEvent} event
 * @returns {(() => unknown) | undefined}
 */
function tableCommand({ table }, { key, target }) {
  const step = { ArrowUp: -1, ArrowDown: 1 }[key];
  // In the panel of the chosen method, the arrows scroll.
  const isInPanel = target instanceof Node && element("calls").contains(target);
  return step && !isInPanel ? () => table.move(step) : undefined;
}

/**
 * @param {App} app
 * @param {KeyboardEvent} event
 * @returns {(() => unknown) | undefined}
 */
function graphCommand(app, { key, target, shiftKey }) {
  const { graph, model, searchBar } = app;
  const { parent } = model.zoomed;
  const box = graph.current?.box;
  if (key === "ArrowUp" || key === "ArrowDown" || key === "ArrowLeft" || key === "ArrowRight")
    return () => graph.reach(graph.neighbour(key));
  if (key === "Enter" && box && (target === graph.scroller || target === document.body)) {
    // Enter in the search has led here, so it goes on to the next match.
    if (box === model.zoomed && app.state.search)
      return () => searchBar.stepByKey(shiftKey ? -1 : 1);
    return () => {
      app.zoomTo(box);
      graph.reach(box);
    };
  }
  if (key.toLowerCase() === "a" && box) return () => graph.showMenu();
  return key === "Backspace" && parent ? () => app.zoomTo(parent) : undefined;
}

/**
 * @param {App} app
 * @param {KeyboardEvent} event
 */
function commandFor(app, event) {
  const key = event.key.toLowerCase();
  const inTable = app.state.view === "table";
  const method = inTable ? app.table.chosen : app.graph.method;
  const action = METHOD_ACTIONS.find((candidate) => candidate.key === key);
  const button = BUTTON_OF_KEY.get(key);
  const ofPane = app.pane.command(event);
  if (ofPane) return ofPane;
  if (action && method > 0) return () => action.run(app, method);
  if (button) return () => element(button).click();
  const commands = new Map([
    ["/", () => app.searchBar.focus()],
    ["n", () => app.searchBar.stepByKey(event.shiftKey ? -1 : 1)],
    ["0", () => app.update({ zoom: "" })],
    ["r", () => app.reset()],
    ["t", () => app.update({ view: inTable ? "graph" : "table" })],
    ["e", () => app.toolbar.nextEvent()],
  ]);
  const clock = app.pane.chart ?? app.timeline;
  const ofTime = new Map([
    ["[", () => clock.shift(-1)],
    ["]", () => clock.shift(1)],
    ["{", () => clock.stretch(1 / 2)],
    ["}", () => clock.stretch(2)],
  ]);
  // In jprof serve, the chart above the page chooses the time.
  if ((app.pane.chart || !isHosted) && ofTime.has(key)) return ofTime.get(key);
  return commands.get(key) ?? (inTable ? tableCommand : graphCommand)(app, event);
}

/**
 * @param {App} app
 * @param {KeyboardEvent} event
 */
export function handleKey(app, event) {
  const isSelecting = event.target instanceof HTMLSelectElement && event.key.length > 1;
  const isTyping = event.target instanceof HTMLInputElement || isSelecting;
  let command;
  if (element("help").hasAttribute("open")) return;
  if (event.key === "Escape") command = () => escape(app);
  else if (event.ctrlKey || event.metaKey)
    command = event.key === "f" ? () => app.searchBar.focus() : undefined;
  else if (!element("panel").hidden) command = panelCommand(event);
  else if (!isTyping && !event.altKey) command = commandFor(app, event);
  if (!command) return;
  event.preventDefault();
  command();
}
