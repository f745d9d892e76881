/** What the heat map and the tracks share: an axis of time that zooms, the JVM's strips, and drags. */

import { element, make, prepareCanvas, refill, snap, span, swatch, themeValue } from "./dom.js";
import { HeatMap } from "./heat.js";
import { chosenTime, judgeMoments, passingMoments } from "./selection.js";
import {
  FINEST_TIME,
  SECOND,
  TimeScale,
  formatSpan,
  parseSpan,
  roundStep,
  spanText,
  spanWithin,
} from "./spans.js";
import { JVM_STRIP_HEIGHT, JvmStrips } from "./strips.js";
import { hideTooltip, showTooltip } from "./tooltip.js";
import { Tracks } from "./tracks.js";

/** @import { History } from "./history.js" */
/** @import { App } from "./main.js" */
/** @import { TimeSpan } from "./spans.js" */

/** @typedef {{x: number, y: number}} Point In a canvas. */
/** @typedef {{span?: string, track?: string[]}} Draft What a gesture chooses. */

/**
 * @typedef {object} Surface What a pointer can act on.
 * @property {(from: Point, to: Point) => Draft} drag
 * @property {(point: Point, adds: boolean) => Draft} click
 * @property {(point: Point, anchor?: Point) => string[]} describe
 */

/**
 * @typedef {object} Drawing
 * @property {string} label
 * @property {number} shortestSight
 * @property {(sight: TimeSpan, left: number, width: number) => TimeScale} scaleFor
 * @property {() => number} extent The height to scroll through.
 * @property {(context: CanvasRenderingContext2D, time: TimeSpan | null, tracks: string[]) => void} paint
 * @property {(event: KeyboardEvent) => (() => void) | undefined} command
 * @property {() => HTMLElement[]} key
 * @property {() => HTMLElement[]} controls
 */

/** @typedef {Surface & Drawing} Plot */

const AXIS_HEIGHT = 18;
const TICK_DISTANCE = 90;
const SHORTEST_DRAG = 3;
/** Browsers limit how often a page may change its URL, and a wheel turns faster. */
const WHEEL_REST_MS = 200;

/** @param {string} id */
function canvasElement(id) {
  return /** @type {HTMLCanvasElement} */ (element(id));
}

export class Chart {
  /**
   * @param {App} app
   * @param {History} history
   */
  constructor(app, history) {
    this.app = app;
    this.history = history;
    this.scroller = element("plot");
    this.heat = new HeatMap(this);
    this.tracks = new Tracks(this);
    this.strips = new JvmStrips(this);
    /** @type {TimeSpan} */
    this.whole = [0, Math.round(app.model.seconds * SECOND)];
    this.scale = new TimeScale(this.whole, 0, 1);
    this.height = 0;
    this.scrolled = 0;
    /** @type {Draft} What the drag in progress would choose. */
    this.draft = {};
    /** @type {TimeSpan | null} Where the wheel has led, until the state has it. */
    this.wheeledSight = null;
    this.wheelTimer = 0;
    this.listen();
  }

  /** @returns {Plot} */
  get plot() {
    return this.app.state.pane === "threads" ? this.tracks : this.heat;
  }

  /** @returns {TimeSpan} */
  get sight() {
    const [from, to] = this.wheeledSight ?? parseSpan(this.app.state.sight) ?? this.whole;
    return spanWithin(from, to - from, this.whole);
  }

  /**
   * A drag along the axis or a strip chooses a time, of whichever threads are chosen.
   * @param {(point: Point) => TimeSpan | null} spanAt What a click chooses.
   * @param {(point: Point) => string[]} describe
   * @returns {Surface}
   */
  timeSurface(spanAt, describe) {
    const between = (/** @type {Point} */ a, /** @type {Point} */ b) =>
      this.scale.between(a.x, b.x) ?? [];
    return {
      drag: (from, to) => ({ span: spanText(between(from, to)) }),
      click: (point) => ({ span: spanText(spanAt(point) ?? []) }),
      describe: (point, anchor) =>
        anchor ? [formatSpan(between(anchor, point))] : describe(point),
    };
  }

  listen() {
    const { strips, scroller } = this;
    const axis = this.timeSurface(
      () => null,
      () => ["Drag to choose a span of time"],
    );
    const figures = this.timeSurface(strips.barAt.bind(strips), strips.describe.bind(strips));
    this.follow(canvasElement("axis"), () => axis);
    this.follow(canvasElement("cells"), () => this.plot);
    this.follow(canvasElement("strips"), () => figures);
    element("chart").addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    scroller.addEventListener("scroll", () => {
      if (scroller.scrollTop !== this.scrolled && scroller.clientHeight) this.paint();
    });
  }

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {() => Surface} surface
   */
  follow(canvas, surface) {
    /** @type {Point | null} */
    let anchor = null;
    let isDrag = false;
    const pointOf = (/** @type {PointerEvent} */ { clientX, clientY }) => {
      const { left, top } = canvas.getBoundingClientRect();
      return { x: clientX - left, y: clientY - top };
    };
    const describe = (/** @type {PointerEvent} */ event) => {
      const lines = surface().describe(pointOf(event), (isDrag && anchor) || undefined);
      const nodes = () => lines.map((line) => make("div", { className: "line" }, line));
      if (lines[0]) showTooltip(lines.join(), nodes, event.clientX, event.clientY);
      else hideTooltip();
    };
    const finish = () => {
      [anchor, isDrag, this.draft] = [null, false, {}];
    };
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      canvas.setPointerCapture(event.pointerId);
      anchor = pointOf(event);
    });
    canvas.addEventListener("pointermove", (event) => {
      const point = pointOf(event);
      if (
        anchor &&
        (isDrag ||= Math.hypot(point.x - anchor.x, point.y - anchor.y) >= SHORTEST_DRAG)
      ) {
        this.draft = surface().drag(anchor, point);
        this.paint();
      }
      describe(event);
    });
    canvas.addEventListener("pointerup", (event) => {
      if (!anchor) return;
      const adds = event.shiftKey || event.ctrlKey || event.metaKey;
      const chosen = isDrag ? this.draft : surface().click(anchor, adds);
      finish();
      this.choose(chosen);
      // A finger cannot hover, so its tap leaves the card.
      if (event.pointerType === "touch") describe(event);
    });
    canvas.addEventListener("pointercancel", () => {
      finish();
      hideTooltip();
      this.paint();
    });
    canvas.addEventListener("pointerleave", ({ pointerType }) => {
      if (pointerType !== "touch") hideTooltip();
    });
  }

  /**
   * A span takes the place of what was chosen on the timeline.
   * @param {Draft & {sight?: string}} draft
   */
  choose(draft, gesture = "") {
    this.app.update("span" in draft ? { ...draft, time: "" } : draft, gesture);
  }

  /**
   * Chooses a span, and brings its start into sight.
   * @param {number} start
   * @param {number} length
   */
  moveSpan(start, length) {
    const { from, to } = this.scale;
    const chosen = spanWithin(start, length, [0, Math.max(to, this.whole[1])]);
    const isSeen = chosen[0] >= from && chosen[0] < to;
    const sight = spanWithin(chosen[0] - (to - from) / 2, to - from, this.whole);
    this.choose({ span: spanText(chosen), ...(isSeen ? {} : this.sightChange(sight)) }, "span");
  }

  /**
   * Moves the span by its own length; with none, chooses the first or last tenth in sight.
   * @param {1 | -1} direction
   */
  shift(direction) {
    const { from, to } = this.scale;
    const tenth = roundStep((to - from) / 10);
    const chosen = parseSpan(this.app.state.span);
    if (!chosen) return this.moveSpan(direction > 0 ? from : to - tenth, tenth);
    this.moveSpan(chosen[0] + direction * (chosen[1] - chosen[0]), chosen[1] - chosen[0]);
  }

  /** @param {number} factor */
  stretch(factor) {
    const [from, to] = parseSpan(this.app.state.span) ?? this.sight;
    this.moveSpan(from, Math.max((to - from) * factor, FINEST_TIME));
  }

  /** @param {TimeSpan} sight */
  sightChange([from, to]) {
    return { sight: to - from < this.whole[1] ? spanText([from, to]) : "" };
  }

  /** @param {TimeSpan} sight */
  look(sight) {
    this.wheeledSight = null;
    this.app.update(this.sightChange(sight), "sight");
  }

  /**
   * @param {number} factor Of the time in sight.
   * @param {number} [fixed] The time that stays in its place.
   */
  zoomed(factor, fixed) {
    const [from, to] = this.sight;
    const chosen = parseSpan(this.app.state.span);
    const length = Math.max((to - from) * factor, this.plot.shortestSight);
    const middle = chosen && chosen[0] < to && chosen[1] > from ? chosen : [from, to];
    const start =
      fixed === undefined
        ? (middle[0] + middle[1] - length) / 2
        : fixed - ((fixed - from) * length) / (to - from);
    return spanWithin(start, length, this.whole);
  }

  /** @param {number} share Of the time in sight. */
  panned(share) {
    const [from, to] = this.sight;
    return spanWithin(from + share * (to - from), to - from, this.whole);
  }

  /** @param {number} share */
  pan(share) {
    this.look(this.panned(share));
  }

  /**
   * A sight with a little room around a span.
   * @param {TimeSpan} time
   */
  around([from, to]) {
    const length = Math.max((to - from) * 1.1, this.tracks.shortestSight);
    return spanWithin((from + to - length) / 2, length, this.whole);
  }

  /** Zooms to the chosen time, or else to the samples that the filters leave. */
  fit() {
    const { model } = this.app;
    const { start, duration } = this.history.moments;
    const { rows } = passingMoments(model, this.history);
    const end = rows.reduce((last, i) => Math.max(last, start[i] + duration[i]), 0);
    const [from, to] = chosenTime(model) ?? (rows.length ? [start[rows[0]], end] : this.whole);
    this.look(this.around([from, Math.min(to, this.whole[1])]));
  }

  /** @param {WheelEvent} event */
  wheel(event) {
    const { deltaX, deltaY, ctrlKey, metaKey, shiftKey, clientX } = event;
    const across = Math.abs(deltaX) > Math.abs(deltaY) ? deltaX : shiftKey ? deltaY : 0;
    if (!across && !ctrlKey && !metaKey) return;
    event.preventDefault();
    const fixed = this.scale.time(clientX - this.scroller.getBoundingClientRect().left);
    const factor = 2 ** (Math.max(-40, Math.min(deltaY, 40)) / 80);
    const sight = across ? this.panned(across / this.scale.width) : this.zoomed(factor, fixed);
    this.wheeledSight = sight;
    hideTooltip();
    this.render();
    clearTimeout(this.wheelTimer);
    this.wheelTimer = setTimeout(() => this.wheeledSight && this.look(sight), WHEEL_REST_MS);
  }

  /**
   * The keys that work wherever the focus is, while the chart is open.
   * @param {string} key
   */
  zoomCommand(key) {
    const factor = { "+": 1 / 2, "=": 1 / 2, "-": 2 }[key];
    if (factor) return () => this.look(this.zoomed(factor));
    return key === "z" ? () => this.fit() : undefined;
  }

  /**
   * @param {number} top
   * @param {number} height
   */
  reveal(top, height) {
    this.scroller.scrollTop = Math.min(top, Math.max(this.scrolled, top + height - this.height));
  }

  /**
   * Veils what lies outside the chosen time.
   * @param {CanvasRenderingContext2D} context
   * @param {TimeSpan | null} time
   * @param {number} height
   */
  paintChosen(context, time, height) {
    if (!time) return;
    const { scale } = this;
    const [from, to] = time.map((edge) => snap(scale.x(edge)));
    context.fillStyle = themeValue("--veil");
    context.fillRect(scale.left, 0, from - scale.left, height);
    context.fillRect(to, 0, scale.left + scale.width - to, height);
    context.fillStyle = themeValue("--accent");
    for (const edge of time.filter((at) => at >= scale.from && at <= scale.to))
      context.fillRect(snap(scale.x(edge)) - 1, 0, 1, height);
  }

  /** @param {CanvasRenderingContext2D} context */
  paintAxis(context) {
    const { scale } = this;
    const least = this.plot === this.heat ? this.heat.column : 0;
    const step = roundStep(Math.max(scale.pixel * TICK_DISTANCE, least));
    context.fillStyle = themeValue("--faint");
    for (let tick = Math.ceil(scale.from / step); tick * step < scale.to; tick++) {
      const [x, text] = [snap(scale.x(tick * step)), formatSpan([tick * step])];
      context.fillRect(x, AXIS_HEIGHT - 12, 1, 12);
      if (x + 4 + context.measureText(text).width < scale.left + scale.width)
        context.fillText(text, x + 4, AXIS_HEIGHT - 5);
    }
  }

  paint() {
    const { draft, scale, app } = this;
    const time = draft.span === undefined ? chosenTime(app.model) : parseSpan(draft.span);
    const prepare = (/** @type {string} */ id, /** @type {number} */ height) => {
      const context = prepareCanvas(canvasElement(id), scale.left + scale.width, height);
      return Object.assign(context, { font: `11px ${themeValue("--font")}`, textAlign: "left" });
    };
    this.scrolled = this.scroller.scrollTop;
    this.paintAxis(prepare("axis", AXIS_HEIGHT));
    this.plot.paint(prepare("cells", this.height), time, draft.track ?? app.state.track);
    const stripsHeight = this.strips.list.length * JVM_STRIP_HEIGHT;
    const context = prepare("strips", stripsHeight);
    this.strips.paint(context);
    this.paintChosen(context, time, stripsHeight);
  }

  zoomButtons() {
    /** @type {[text: string, title: string, run: () => void][]} */
    const buttons = [
      ["‹", "Earlier (Shift+wheel)", () => this.pan(-1 / 2)],
      ["›", "Later (Shift+wheel)", () => this.pan(1 / 2)],
      ["−", "Zoom out (-)", () => this.look(this.zoomed(2))],
      ["+", "Zoom in (+, or Ctrl+wheel)", () => this.look(this.zoomed(1 / 2))],
      ["Fit", "Zoom to what is chosen (Z)", () => this.fit()],
      ["All", "Show the whole run", () => this.look(this.whole)],
    ];
    return buttons.map(([text, title, onclick]) =>
      make("button", { title, ariaLabel: title, onclick }, text),
    );
  }

  /** Sets the scale, for the room that there is. */
  measure() {
    const { clientWidth } = this.scroller;
    const left = clientWidth < 600 ? 84 : 170;
    this.scale = this.plot.scaleFor(this.sight, left, Math.max(clientWidth - left, 1));
  }

  render() {
    const { plot, strips, scroller } = this;
    const { isEstimate, gap } = judgeMoments(this.app.model, this.history);
    scroller.ariaLabel = plot.label;
    element("strips").style.height = `${strips.list.length * JVM_STRIP_HEIGHT}px`;
    this.measure();
    const pauses = strips.jvm?.pauses.length ? [span("", swatch("var(--pause)"), "GC pause")] : [];
    const caveats = [isEstimate && "Estimated from a thinned history.", gap].flatMap((text) =>
      text ? [span("problem", text)] : [],
    );
    refill(element("chart-key"), [...plot.key(), ...pauses, ...caveats]);
    refill(element("chart-controls"), [
      ...strips.controls(),
      ...plot.controls(),
      make("div", { className: "group" }, ...this.zoomButtons()),
    ]);
    this.height = scroller.clientHeight;
    element("plot-extent").style.height = `${Math.max(plot.extent(), this.height)}px`;
    this.paint();
  }
}
