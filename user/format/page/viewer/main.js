/** Ties the parts together: a change of state goes to the URL, and then everything is redrawn. */

import { announceDrawn, isHosted, storeFragment, watchFragment } from "./address.js";
import { loadProfile } from "./data.js";
import { element } from "./dom.js";
import { renderFilters } from "./filters.js";
import { renderFindings } from "./findings.js";
import { Graph } from "./graph.js";
import { renderHeader } from "./header.js";
import { loadHistory } from "./history.js";
import { handleKey } from "./keys.js";
import { renderLegend } from "./legend.js";
import { closePanel, closePanelIfOutside } from "./menu.js";
import { Model } from "./model.js";
import { Pane } from "./pane.js";
import { SearchBar, matchNames } from "./search.js";
import { needsHistory } from "./selection.js";
import { formatState, initialState, parseState, resetState } from "./state.js";
import { renderEmptiness, renderSummary } from "./summary.js";
import { MethodTable } from "./table.js";
import { Timeline } from "./timeline.js";
import { Toolbar } from "./toolbar.js";
import { renderVerdict } from "./verdict.js";
import { formatZoom } from "./zoom.js";

/** @import { State } from "./state.js" */

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function viewSize() {
  const { clientWidth, clientHeight } = element("view");
  return `${clientWidth} ${clientHeight} ${element("pane").clientHeight} ${devicePixelRatio}`;
}

export class App {
  /** @param {import("./data.js").Profile} profile */
  constructor(profile) {
    this.profile = profile;
    this.initial = initialState(profile);
    this.model = new Model(profile, parseState(location.hash, this.initial));
    this.toolbar = new Toolbar(this);
    this.searchBar = new SearchBar(this);
    this.timeline = new Timeline(this);
    this.pane = new Pane(this);
    this.graph = new Graph(this);
    this.table = new MethodTable(this);
    /** What the last change was a part of, if it was. */
    this.gesture = "";
    /** The size that the view was last drawn at. */
    this.drawnSize = "";
    this.listen();
  }

  listen() {
    addEventListener("keydown", (event) => handleKey(this, event));
    // A redraw may move the view's edges again, which an observer must not do itself.
    const observer = new ResizeObserver(() =>
      requestAnimationFrame(() => this.drawnSize === viewSize() || this.render()),
    );
    for (const id of ["view", "pane"]) observer.observe(element(id));
    prefersDark.addEventListener("change", () => this.render());
    watchFragment((fragment) => {
      this.model.state = parseState(fragment, this.initial);
      this.gesture = "";
      closePanel();
      this.render();
    });
    addEventListener("pointerdown", closePanelIfOutside);
  }

  get state() {
    return this.model.state;
  }

  /**
   * Makes a change that the browser's Back button undoes. All changes go through here.
   * @param {Partial<State>} change
   * @param {string} gesture Changes in a row that have the same one are undone together.
   */
  update(change, gesture = "") {
    const before = formatState(this.state, this.initial);
    const goesOn = gesture && gesture === this.gesture;
    this.model.state = { ...this.state, ...change };
    this.render();
    const fragment = formatState(this.state, this.initial);
    if (fragment === before) return;
    this.gesture = gesture;
    // A sandboxed frame may refuse this, so it comes last.
    storeFragment(fragment, !goesOn);
  }

  reset() {
    this.update(resetState(this.state, this.initial));
  }

  /** @param {import("./boxes.js").Box} box */
  zoomTo(box) {
    this.update({ zoom: formatZoom(this.model, box) });
  }

  /**
   * A search that would leave out its row is cleared.
   * @param {string} method
   */
  showInTable(method) {
    const { names } = this.profile;
    const isFound = matchNames(names, this.state.search).methods[names.indexOf(method, 1)];
    this.update({ view: "table", method, search: isFound ? this.state.search : "" });
  }

  /** @param {number} method */
  hide(method) {
    const name = this.profile.names[method];
    const unfocus = name === this.state.focus ? { focus: "", inverted: false, zoom: "" } : {};
    this.update({ hide: [...this.state.hide, name], method: "", ...unfocus });
  }

  /** @param {number} method */
  drop(method) {
    this.update({ drop: [...this.state.drop, this.profile.names[method]], method: "" });
  }

  /**
   * @param {number} method
   * @param {boolean} inverted
   */
  focus(method, inverted) {
    this.update({ focus: this.profile.names[method], inverted, zoom: "", view: "graph" });
  }

  focusView() {
    element(this.state.view === "table" ? "method-list" : "graph").focus({ preventScroll: true });
  }

  render() {
    const { theme, view } = this.state;
    const focused = document.activeElement;
    document.documentElement.dataset.theme = theme || (prefersDark.matches ? "dark" : "light");
    document.body.classList.toggle("diff", this.model.sides.length > 1);
    const isEmpty = renderEmptiness(this.model);
    renderHeader(this.model);
    this.toolbar.render();
    renderFilters(this);
    this.searchBar.render();
    renderSummary(this);
    renderFindings(this);
    renderVerdict(this);
    renderLegend(this);
    const shown = isEmpty ? "" : view === "table" ? "table" : "graph";
    element("graph").hidden = shown !== "graph";
    element("table").hidden = shown !== "table";
    this.pane.render();
    this.timeline.render();
    for (const name of /** @type {const} */ (["graph", "table"])) {
      if (name === shown) this[name].render();
      else this[name].clear();
    }
    this.drawnSize = viewSize();

    // The keyboard goes on in the view when the control that had it is gone.
    const { activeElement } = document;
    const hasFocus = activeElement !== document.body && activeElement?.checkVisibility();
    if (focused !== document.body && !hasFocus) this.focusView();
  }
}

try {
  document.documentElement.classList.toggle("hosted", isHosted);
  const profile = await loadProfile();
  const { historyFacts } = profile;
  // The first view does not wait for the history, unless a link asks for some of it.
  const waits = historyFacts && needsHistory(parseState(location.hash, initialState(profile)));
  if (waits) profile.history = await loadHistory(historyFacts);
  const app = new App(profile);
  app.render();
  performance.mark("drawn");
  if (historyFacts && !waits) {
    await new Promise((resolve) => setTimeout(resolve));
    profile.history = await loadHistory(historyFacts);
    if (needsHistory(app.state)) app.render();
  }
} catch (error) {
  element("empty").hidden = false;
  element("empty-title").textContent = "This profile cannot be shown";
  element("empty-advice").textContent =
    `The file may have been cut short, or the browser may be too old (${error}).`;
} finally {
  announceDrawn();
}
