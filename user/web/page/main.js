/** Ties the parts together: a change of view goes to the URL, and then its data is loaded. */

import { element, make, refill, span } from "../../format/page/viewer/dom.js";
import { comparisonChooser, downloadChooser, valueChooser } from "./choosers.js";
import { ViewerFrame } from "./frame.js";
import { closeMenu, isMenuOpen, openMenu, prepareMenu } from "./menu.js";
import {
  describeEmptiness,
  showEmptiness,
  showMessage,
  showNotes,
  showTrouble,
} from "./notices.js";
import { BUSY, NO_DATA, Refusal, askFile, askState, messageOf } from "./requests.js";
import { renderServices } from "./services.js";
import { Side } from "./side.js";
import { formatClock, formatPeriod } from "./times.js";
import { MissingTrace, TraceFinder, traceOf } from "./trace.js";
import { Usage } from "./usage.js";
import {
  formatView,
  keyOf,
  parseView,
  periodOf,
  serviceMatchOf,
  splitKeyOf,
  valueOfMatch,
  withMatches,
} from "./view.js";

/** @import { Question, StoreState } from "./requests.js" */
/** @import { Selection, View } from "./view.js" */

/** @typedef {{signal: AbortSignal, notes: Set<string>, isRefresh: boolean}} Load */

const POLL_MS = 2000;
/** After a load, a refresh waits this many times as long, so that an open page costs its host little. */
const REST_FACTOR = 10;
const MOST_REST_MS = 30_000;

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

/** The theme is part of the flame graph's fragment. It is the only part that outlives the graph. */
function chosenTheme() {
  const theme = new URLSearchParams(location.hash.slice(1)).get("theme");
  return theme === "light" || theme === "dark" ? theme : "";
}

function applyTheme() {
  const usual = prefersDark.matches ? "dark" : "light";
  document.documentElement.dataset.theme = chosenTheme() || usual;
}

export class App {
  view = parseView(location.search);
  /** @type {StoreState} */
  store = { now: 0, windows: 0, last: 0, since: 0, until: 0 };
  /** @type {StoreState | undefined} As it was when what is shown was asked for. */
  loadedStore;
  /** @type {string[]} */
  events = [];
  /** @type {AbortController | undefined} Of the load that is under way. */
  loading;
  restsUntil = 0;
  /** @type {Set<string>} What the graph lacks. */
  graphNotes = new Set();
  hidesRequests = false;

  constructor() {
    this.sides = [new Side(this, 0), new Side(this, 1)];
    this.finder = new TraceFinder(this);
    this.frame = new ViewerFrame((fragment, push) => {
      const url = location.pathname + location.search + fragment;
      history[push ? "pushState" : "replaceState"](null, "", url);
      applyTheme();
      if (this.adoptEvent()) this.load(false);
    });
    this.adoptEvent();
    element("sides").append(this.sides[1].root, this.sides[0].root);
    prepareMenu();
    applyTheme();
    this.listen();
  }

  get event() {
    return this.view.event || (this.events[0] ?? "");
  }

  /** The flame graph can turn to another event, by a key or a finding. The chart must follow. */
  adoptEvent() {
    const fragment = new URLSearchParams(location.hash.slice(1));
    const event = fragment.get("event");
    if (event === null) return false;
    fragment.delete("event");
    this.view = { ...this.view, event };
    history.replaceState(null, "", `${location.pathname}${formatView(this.view)}#${fragment}`);
    return true;
  }

  listen() {
    prefersDark.addEventListener("change", applyTheme);
    addEventListener("popstate", () => {
      const view = parseView(location.search);
      closeMenu();
      applyTheme();
      if (formatView(view) === formatView(this.view)) return this.frame.follow();
      this.view = view;
      this.load(false);
    });
    /** @param {string[]} matches */
    const chooseService = (...matches) =>
      this.change({ sides: this.view.sides.map((s) => withMatches(s, "service", ...matches)) });
    const [service, compare, download] = ["service", "compare", "download"].map(element);
    service.onclick = () =>
      openMenu(
        service,
        "Service",
        valueChooser(this, this.view.sides[0], "service", chooseService),
      );
    compare.onclick = () => openMenu(compare, "Compare", comparisonChooser(this));
    download.onclick = () => openMenu(download, "Download", downloadChooser(this));
    element("list-requests").onclick = () => this.toggleRequests();
    element("update").onclick = () => this.load(false);
  }

  /** Whoever waits for the requests wants to see their list. */
  toggleRequests() {
    const fragment = new URLSearchParams(location.hash.slice(1));
    this.change({ listsRequests: !this.view.listsRequests });
    if (!this.view.listsRequests) return;
    fragment.set("pane", "requests");
    history.replaceState(null, "", `${location.pathname}${location.search}#${fragment}`);
  }

  /**
   * @param {View} view
   * @param {boolean} resetsGraph
   */
  urlOf(view, resetsGraph = !view.showsProfile) {
    const theme = chosenTheme() && `#theme=${chosenTheme()}`;
    return location.pathname + formatView(view) + (resetsGraph ? theme : location.hash);
  }

  /**
   * Makes a change that the browser's Back button undoes.
   * @param {Partial<View>} change
   * @param {boolean} [resetsGraph] Whether the flame graph forgets its zoom and its filters.
   */
  change(change, resetsGraph) {
    const view = { ...this.view, ...change };
    closeMenu();
    if (formatView(view) !== formatView(this.view))
      history.pushState(null, "", this.urlOf(view, resetsGraph));
    if (view.showsProfile !== this.view.showsProfile) scrollTo(0, 0);
    this.view = view;
    this.load(false);
  }

  /**
   * @param {number} index
   * @param {Partial<Selection>} change
   */
  changeSide(index, change) {
    this.change({ sides: this.view.sides.map((s, i) => (i === index ? { ...s, ...change } : s)) });
  }

  /**
   * Has the link make the change, or open it in another tab.
   * @param {HTMLElement} link
   * @param {Partial<View>} change
   */
  linkTo(link, change) {
    link.setAttribute("href", this.urlOf({ ...this.view, ...change }));
    link.onclick = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      this.change(change);
    };
    return link;
  }

  /** @returns {Question} */
  question() {
    const sides = this.view.sides.map((s) => ({ period: periodOf(s, this.store), match: s.match }));
    return { event: this.event, sides, listsRequests: this.view.listsRequests };
  }

  shownQuestion() {
    return (!this.loading && this.frame.question) || this.question();
  }

  renderControls() {
    const { showsProfile, sides } = this.view;
    const match = serviceMatchOf(this.view);
    const chooses = sides.some((side) => side.match.some((text) => keyOf(text) === "service"));
    const several = chooses ? "Several services" : "All services";
    const name = match ? valueOfMatch(match) || "No service" : several;
    const home = {
      showsProfile: false,
      by: "",
      listsRequests: false,
      sides: [{ ...sides[0], match: [] }],
    };
    document.title = `${showsProfile ? name : "Services"} – jprof`;
    document.body.className = showsProfile ? "profile" : "";
    this.linkTo(element("home"), home);
    element("service").replaceChildren(span("name", name));
    element("service").hidden = element("actions").hidden = !showsProfile || !this.store.windows;
    element("compare").textContent = sides.length > 1 ? "Comparing" : "Compare";
    element("find-trace").hidden = !this.store.windows;
    element("list-requests").ariaPressed = String(this.view.listsRequests);
    element("list-requests").hidden =
      !this.hidesRequests || sides.length > 1 || Boolean(traceOf(this.view));
    const buttons = [...new Set([...this.events, this.event])].filter(Boolean).map((event) => {
      const ariaPressed = String(event === this.event);
      return make("button", { ariaPressed, onclick: () => this.change({ event }) }, event);
    });
    refill(element("events"), buttons);
    element("events").hidden = !buttons.length;
    for (const side of this.sides) side.render();
  }

  /** @param {Load} load */
  async loadCharts(load) {
    const { sides } = this.question();
    const by = splitKeyOf(this.view);
    const usages = [await Usage.load(sides[0], this.event, by, load)];
    if (sides[1]) usages.push(await Usage.load(sides[1], usages[0].event, by, load));
    load.signal.throwIfAborted();
    const events = usages.flatMap((usage) => usage.events.map(({ name }) => name));
    this.events = [...new Set([...this.events, ...events])];
    this.hidesRequests = usages[0].hidesRequests;
    const top = Math.max(...usages.flatMap((usage) => usage.rates(usage.all)));
    this.sides.forEach((side, i) => side.chart.show(usages[i], top));
    this.renderControls();
    return usages;
  }

  /** @param {Load} load */
  async loadServices(load) {
    const [usage] = await this.loadCharts(load);
    element("services").hidden = !usage.series.length;
    if (!usage.series.length)
      throw new Refusal(describeEmptiness(usage, this.view.sides[0]), NO_DATA);
    renderServices(this, usage);
  }

  /** @param {Load} load */
  async loadGraph({ signal, isRefresh }) {
    const isHeld = () => isRefresh && this.frame.isInUse;
    const question = this.question();
    /** @type {Set<string>} */
    const notes = new Set();
    if (!isRefresh) this.graphNotes = notes;
    if (!isHeld()) {
      const { blob } = await askFile("view", question, { signal, notes });
      const frame = await this.frame.prepare(blob, signal);
      if (isHeld()) frame.remove();
      else this.frame.show(frame, question);
    }
    const shown = this.frame.question ?? question;
    const end = Math.max(...shown.sides.map(({ period }) => period.until));
    if (shown === question) this.graphNotes = notes;
    element("update").hidden = shown === question;
    element("update").textContent = `Graph ends at ${formatClock(end)}: update`;
  }

  /** @param {Load} load */
  async loadTrace(load) {
    const view = await this.finder.follow(this.view, this.event, load);
    load.signal.throwIfAborted();
    if (view === this.view) return;
    this.view = view;
    history.replaceState(null, "", this.urlOf(view));
  }

  /** @param {Load} load */
  async loadProfile(load) {
    // The first chart tells which events there are.
    const charts = this.event ? this.loadCharts(load) : await this.loadCharts(load);
    for (const result of await Promise.allSettled([charts, this.loadGraph(load)]))
      if (result.status === "rejected") throw result.reason;
  }

  /** @param {unknown} error */
  showFailure(error) {
    this.frame.clear();
    element("services").hidden = element("update").hidden = true;
    if (error instanceof MissingTrace) {
      for (const side of this.sides) side.chart.show(undefined, 0);
      const held = `The store holds ${formatPeriod(this.store)}.`;
      return showMessage("No sample in the store has this trace id.", error.message, held);
    }
    if (error instanceof Refusal && error.status === NO_DATA)
      return showEmptiness(this, error.message);
    const retry = make("button", { onclick: () => this.load(false) }, "Try again");
    for (const side of this.sides) side.chart.show(undefined, 0);
    showMessage("This cannot be shown.", messageOf(error), retry);
  }

  /** @param {boolean} isRefresh For new windows: it shows no progress, and spares what is in use. */
  async load(isRefresh) {
    const started = performance.now();
    this.loading?.abort();
    const { signal } = (this.loading = new AbortController());
    const load = { signal, notes: new Set(), isRefresh };
    this.loadedStore = this.store;
    document.body.ariaBusy = String(!isRefresh);
    this.renderControls();
    if (this.view.showsProfile) element("services").hidden = true;
    else this.frame.clear();
    if (!isRefresh) showMessage("");
    try {
      if (this.store.windows) await this.loadTrace(load);
      if (this.store.windows)
        await (this.view.showsProfile ? this.loadProfile(load) : this.loadServices(load));
      signal.throwIfAborted();
      if (this.store.windows) showMessage("");
      else this.showEmptyStore();
    } catch (error) {
      if (signal.aborted) return;
      const isEmpty = error instanceof Refusal && error.status === NO_DATA;
      if (isRefresh && !isEmpty) this.postponeRefresh(error, load);
      else this.showFailure(error);
    }
    showNotes(new Set([...load.notes, ...(this.view.showsProfile ? this.graphNotes : [])]));
    this.loading = undefined;
    const rest = Math.min(REST_FACTOR * (performance.now() - started), MOST_REST_MS);
    this.restsUntil = performance.now() + (isRefresh ? rest : 0);
    document.body.ariaBusy = "false";
  }

  showEmptyStore() {
    this.frame.clear();
    element("services").hidden = true;
    showMessage(
      "The store has no window yet.",
      "jprof daemon writes one every ten seconds, unless it was told otherwise. " +
        "The first will appear here by itself.",
    );
  }

  /**
   * @param {unknown} error
   * @param {Load} load
   */
  postponeRefresh(error, { notes }) {
    notes.add(`New windows are not shown yet. ${messageOf(error)}`);
    this.loadedStore = { ...this.store, last: -1 };
  }

  /** Whether windows have come that belong in what is shown. */
  isStale() {
    const { loadedStore: loaded, store } = this;
    if (!loaded?.windows) return store.windows > 0;
    if (loaded.last === store.last) return false;
    try {
      const reach = loaded.last < 0 ? 0 : Math.min(loaded.until, store.until);
      return this.question().sides.some(({ period }) => period.until > reach);
    } catch {
      return false;
    }
  }

  /** Waits while a refresh would be unseen, costly or in the user's way. */
  mayRefresh() {
    const isInUse = isMenuOpen() || this.sides.some(({ chart }) => chart.isInUse);
    return !this.loading && !isInUse && performance.now() >= this.restsUntil;
  }

  async poll() {
    try {
      if (!document.hidden || !this.loadedStore) this.store = await askState();
      showTrouble("");
      if (!this.loadedStore) await this.load(false);
      else if (this.isStale() && this.mayRefresh()) await this.load(true);
    } catch (error) {
      if (!(error instanceof Refusal && error.status === BUSY)) showTrouble(messageOf(error));
    }
    setTimeout(() => this.poll(), POLL_MS);
  }
}

new App().poll();
