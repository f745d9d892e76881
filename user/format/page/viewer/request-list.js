/** The list of requests, the slowest first, each with where its time went. */

import { element, make, refill, span, swatch } from "./dom.js";
import { nameElement } from "./names.js";
import { formatCount, formatShare, formatTime } from "./numbers.js";
import { requestIndex } from "./requests.js";
import { chooseRequests, chosenTime } from "./selection.js";
import { formatSpan } from "./spans.js";

/** @import { Chart } from "./chart.js" */
/** @import { History } from "./history.js" */
/** @import { App } from "./main.js" */

const REQUEST_ROWS = 50;
const COPIED_MS = 1500;

/**
 * Says how exact a length is, and which requests the list may lack.
 * @param {History} history
 */
function describeExactness({ period, seesWaits, wholeFrom, isPartial }) {
  const apart = `It is longer by about ${formatTime(period)}, the time between two samples, and running time and short waits are good to that.`;
  return [
    "A length runs from a request's first sample to its last, so the true one is never less.",
    period && seesWaits && apart,
    !seesWaits && "Waits were not recorded, so it lacks any at either end: record with -e wall.",
    wholeFrom && `The history was thinned: requests under ${formatTime(wholeFrom)} may be missing.`,
    isPartial && "Part of the profile came without its requests.",
  ]
    .filter(Boolean)
    .join(" ");
}

/**
 * Where the page may not write to the clipboard, the id is left selected for Ctrl+C.
 * @param {HTMLElement} id
 * @param {HTMLElement} button
 */
async function copyId(id, button) {
  getSelection()?.selectAllChildren(id);
  const copying = navigator.clipboard?.writeText(id.textContent ?? "").then(() => true);
  button.textContent = (await copying?.catch(() => false)) ? "Copied" : "Ctrl+C";
  setTimeout(() => (button.textContent = "Copy"), COPIED_MS);
}

export class RequestList {
  /**
   * @param {App} app
   * @param {History} history
   * @param {Chart} chart
   */
  constructor(app, history, chart) {
    this.app = app;
    this.history = history;
    this.chart = chart;
    this.index = requestIndex(app.model, history);
    this.limit = REQUEST_ROWS;
    this.findInput = /** @type {HTMLInputElement} */ (element("find-request"));
    this.slowerInput = /** @type {HTMLInputElement} */ (element("slower"));
    /** The key that the list was last scrolled to. */
    this.revealed = "";
    this.listen();
    element("exactness").textContent = describeExactness(history);
    element("parts-key").append(
      ...history.parts.map((name, part) => span("", swatch(`var(--part-${part})`), name)),
    );
  }

  listen() {
    const { app, findInput, slowerInput } = this;
    findInput.oninput = () => app.update({ find: findInput.value }, "find");
    findInput.onkeydown = ({ key }) => {
      if (key !== "Enter" || !this.listed.length) return;
      app.update({ request: this.index.keyOf(this.listed[0]), slower: "" });
      element("request-list").focus();
    };
    slowerInput.oninput = () => app.update({ slower: slowerInput.value, request: "" }, "slower");
    element("rest").onclick = () => app.update({ rest: !app.state.rest });
    element("request-threads").onclick = () => this.showThreads();
    element("more-requests").onclick = () => {
      this.limit *= 3;
      this.render();
    };
  }

  /** The requests that reach into the chosen time, and have a sample that the labels let pass. */
  get listed() {
    const { model, state } = this.app;
    const { moments, requests } = this.history;
    const { allowedSets } = model;
    const inputs = [allowedSets, state.find, state.span, state.time];
    return model.remember("listedRequests", inputs, () => {
      const [from, to] = chosenTime(model) ?? [-Infinity, Infinity];
      const found = state.find ? this.index.find(state.find) : null;
      const passes = new Uint8Array(requests.count);
      for (let i = 0; i < moments.length; i++)
        if (moments.request[i] >= 0) passes[moments.request[i]] |= allowedSets[moments.labels[i]];
      const listed = [];
      for (let i = 0; i < requests.count; i++) {
        const isInTime = requests.start[i] < to && requests.start[i] + requests.length[i] >= from;
        if (passes[i] && isInTime && (!found || found[i])) listed.push(i);
      }
      return listed;
    });
  }

  /** The place in the list of the last request that is chosen; -1 if none is. */
  get current() {
    const choice = chooseRequests(this.app.model);
    return this.listed.reduce((last, request, i) => (choice?.isChosen[request] ? i : last), -1);
  }

  /**
   * @param {number} request
   * @param {boolean} withSlower
   */
  choose(request, withSlower, gesture = "") {
    const change =
      withSlower && this.history.requests.length[request]
        ? { request: "", slower: String(this.index.limitUnder(request)) }
        : { request: this.index.keyOf(request), slower: "" };
    const { state } = this.app;
    const isSame = !gesture && change.request === state.request && change.slower === state.slower;
    this.app.update(isSame ? { request: "", slower: "" } : change, gesture);
  }

  showThreads() {
    const { start, length } = this.history.requests;
    const { isChosen } = chooseRequests(this.app.model) ?? {};
    let [from, to] = [Infinity, -Infinity];
    isChosen?.forEach((chosen, i) => {
      if (chosen) [from, to] = [Math.min(from, start[i]), Math.max(to, start[i] + length[i])];
    });
    const { chart } = this;
    this.app.update({
      pane: "threads",
      ...chart.sightChange(from <= to ? chart.around([from, to]) : chart.whole),
    });
    chart.scroller.focus();
  }

  /** @param {KeyboardEvent} event */
  command({ key, shiftKey }) {
    const step = { ArrowUp: -1, ArrowDown: 1 }[key];
    const { listed, current } = this;
    const copy = element("request-rows").querySelector(".chosen .copy");
    if (key === "c" && copy instanceof HTMLElement) return () => copy.click();
    if (!step || !listed.length) return undefined;
    const request = listed[Math.max(0, Math.min(current + step, listed.length - 1))];
    return () => this.choose(request, shiftKey, "request");
  }

  /** @param {number} request */
  splitCell(request) {
    const { parts: names, requests } = this.history;
    const length = requests.length[request];
    const parts = names
      .map((name, part) => ({ name, part, time: requests.parts[part][request] }))
      .filter(({ time }) => time);
    const pieces = parts.map(({ part, time }) => {
      const piece = span("");
      Object.assign(piece.style, { flexGrow: time / length, background: `var(--part-${part})` });
      return piece;
    });
    const title = parts.map(({ name, time }) => `${name} ${formatTime(time)}`).join(", ");
    const bar = make("div", { role: "img", ariaLabel: title }, ...pieces);
    return make("td", { className: "split", title }, bar);
  }

  /** @param {number} request */
  traceCell(request) {
    const id = make("code", {}, this.index.traceId(request));
    const copy = make("button", { className: "link copy", title: "Copy the trace id (C)" }, "Copy");
    copy.onclick = (event) => {
      event.stopPropagation();
      copyId(id, copy);
    };
    return make("td", { className: "trace" }, id, copy);
  }

  /**
   * A server's stacks are deep, so this takes the graph to the frame.
   * @param {number} request
   * @param {string} frame
   */
  frameButton(request, frame) {
    const onclick = (/** @type {MouseEvent} */ event) => {
      event.stopPropagation();
      this.app.update({ request: this.index.keyOf(request), slower: "", search: frame, zoom: "" });
      this.app.searchBar.step(1);
    };
    return make(
      "button",
      { title: `Zoom to ${frame} in this request`, onclick },
      nameElement(frame),
    );
  }

  /**
   * @param {number} request
   * @param {boolean} isChosen
   */
  row(request, isChosen) {
    const { requests, texts, parts } = this.history;
    const [length, greatest] = [requests.length[request], requests.greatest[request]];
    const [endpoint, frame] = [texts[requests.endpoint[request]], texts[requests.frame[request]]];
    const cut = requests.isCut[request]
      ? { title: "It may have begun before the profile, or gone on after it." }
      : null;
    const most =
      length && `${parts[greatest]} ${formatShare(requests.parts[greatest][request], length)}`;
    const slower = make(
      "button",
      { className: "link", title: "Choose it and all that are slower (Shift+click)" },
      "and slower",
    );
    const onclick = (/** @type {MouseEvent} */ { target, shiftKey }) => {
      // A click that selects the id's text is for copying it.
      if (target instanceof Element && target.matches("code") && !getSelection()?.isCollapsed)
        return;
      this.choose(request, shiftKey || target === slower);
    };
    return make(
      "tr",
      { className: isChosen ? "chosen" : "", onclick },
      make("td", { className: "number length", ...cut }, (cut ? "> " : "") + formatTime(length)),
      make("td", { className: "slower" }, length ? slower : ""),
      make("td", { className: "endpoint", title: endpoint }, endpoint),
      this.splitCell(request),
      make("td", { className: "most" }, most || ""),
      make("td", { className: "method", title: frame }, frame && this.frameButton(request, frame)),
      make("td", { className: "number start faint" }, formatSpan([requests.start[request]], 3)),
      this.traceCell(request),
    );
  }

  /** How many are listed, and in a thinned history, how many they stand for. */
  describeCount() {
    const { listed } = this;
    const { count, scale } = this.history.requests;
    const all = `${formatCount(count)} request${count === 1 ? "" : "s"}`;
    const text = listed.length < count ? `${formatCount(listed.length)} of ${all}` : all;
    const meant = Math.round(listed.reduce((sum, request) => sum + scale[request], 0));
    const isSample = meant > listed.length && !this.app.state.find;
    return isSample ? `${text}, standing for about ${formatCount(meant)}` : text;
  }

  render() {
    const { model, state } = this.app;
    const { listed, limit, current } = this;
    const choice = chooseRequests(model);
    const rows = listed
      .slice(0, limit)
      .map((request) => this.row(request, Boolean(choice?.isChosen[request])));
    // One that is chosen by its id is shown, however far down it is.
    const gap = make("td", { colSpan: 8 }, `${formatCount(current - limit)} more`);
    if (state.request && current > limit) rows.push(make("tr", { className: "gap" }, gap));
    if (state.request && current >= limit) rows.push(this.row(listed[current], true));
    if (this.findInput.value !== state.find) this.findInput.value = state.find;
    if (this.slowerInput.value !== state.slower) this.slowerInput.value = state.slower;
    element("request-count").textContent = this.describeCount();
    element("rest").ariaPressed = String(Boolean(choice) && state.rest);
    for (const id of ["rest", "request-threads"]) element(id).toggleAttribute("disabled", !choice);
    refill(element("request-rows"), rows);
    element("no-requests").hidden = listed.length > 0;
    element("more-requests").hidden = listed.length <= limit;

    const key = state.request || (this.app.gesture === "request" ? state.slower : "");
    const row = [...element("request-rows").querySelectorAll(".chosen")].at(-1);
    if (key && key !== this.revealed) row?.scrollIntoView({ block: "nearest" });
    this.revealed = key;
  }
}
