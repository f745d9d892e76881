/** The pane above the graph that shows the history: as a heat map, by thread or by request. */

import { Chart } from "./chart.js";
import { element, make } from "./dom.js";
import { RequestList } from "./request-list.js";
import { namesThread } from "./threads.js";

/** @import { App } from "./main.js" */

/** @param {import("./data.js").Profile} profile */
function offeredPanes({ historyFacts, labelSets }) {
  if (!historyFacts) return [];
  const hasThreads = historyFacts.hasMoments && labelSets.some(namesThread);
  return [
    {
      id: "heat",
      name: "Heat map",
      hint: "Each second in detail, and the JVM's figures (1)",
      key: "1",
      isOffered: true,
    },
    {
      id: "threads",
      name: "Threads",
      hint: "What each thread did, and when (2)",
      key: "2",
      isOffered: hasThreads,
    },
    {
      id: "requests",
      name: "Requests",
      hint: "The slowest requests (3)",
      key: "3",
      isOffered: historyFacts.hasRequests,
    },
  ].filter(({ isOffered }) => isOffered);
}

export class Pane {
  /** @param {App} app */
  constructor(app) {
    this.app = app;
    this.tabs = offeredPanes(app.profile).map(({ id, key, name, hint }) => {
      const onclick = () => this.toggle(id);
      return { id, key, button: make("button", { title: hint, onclick }, name) };
    });
    /** @type {Chart | undefined} Both are made when they are first needed. */
    this.madeChart = undefined;
    /** @type {RequestList | undefined} */
    this.madeList = undefined;
    element("panes").append(...this.tabs.map(({ button }) => button));
    element("panes").hidden = !this.tabs.length;
    for (const { id } of this.tabs) document.body.classList.add(`has-${id}`);
  }

  /** Which one is open; "" if none is. */
  get shown() {
    const { state, profile } = this.app;
    return profile.history && this.tabs.some(({ id }) => id === state.pane) ? state.pane : "";
  }

  /** Undefined unless the heat map or the threads are open. */
  get chart() {
    return this.shown && this.shown !== "requests" ? this.madeChart : undefined;
  }

  /** @param {string} id */
  toggle(id) {
    this.app.update({ pane: this.app.state.pane === id ? "" : id });
  }

  focus() {
    if (this.shown) element(this.chart ? "plot" : "request-list").focus({ preventScroll: true });
  }

  /** Undoes what was chosen in it, if it has the keyboard. Returns whether there was anything. */
  escape() {
    const { state } = this.app;
    if (!element("pane").contains(document.activeElement)) return false;
    const steps = this.chart
      ? [state.span && { span: "" }, state.track.length && { track: [] }]
      : [
          state.find && { find: "" },
          (state.request || state.slower) && { request: "", slower: "" },
        ];
    const change = steps.find(Boolean);
    if (change) this.app.update(change);
    this.focus();
    return Boolean(change);
  }

  /**
   * @param {KeyboardEvent} event
   * @returns {(() => unknown) | undefined}
   */
  command(event) {
    const { chart } = this;
    const tab = this.tabs.find(({ key }) => key === event.key);
    if (tab)
      return () => {
        this.toggle(tab.id);
        this.focus();
      };
    const hasFocus = element("pane").contains(document.activeElement);
    const own = hasFocus ? (chart?.plot ?? this.madeList)?.command(event) : undefined;
    return own ?? chart?.zoomCommand(event.key.toLowerCase());
  }

  render() {
    const { app, shown } = this;
    const { history } = app.profile;
    for (const { id, button } of this.tabs) button.ariaPressed = String(id === shown);
    element("pane").hidden = !shown;
    element("chart").hidden = shown === "requests";
    element("requests").hidden = shown !== "requests";
    if (!history || !shown) return;
    this.madeChart ??= new Chart(app, history);
    if (shown !== "requests") this.madeChart.render();
    else (this.madeList ??= new RequestList(app, history, this.madeChart)).render();
  }
}
