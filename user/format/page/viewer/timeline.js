/** The strip that shows when the samples were taken, and chooses a span of time. */

import { Bins } from "./bins.js";
import { stateColor } from "./colors.js";
import { element, prepareCanvas, snap, themeValue } from "./dom.js";
import { formatValue } from "./numbers.js";
import { findMatches } from "./search.js";
import { chooseRequests, judgeMoments, passingMoments } from "./selection.js";
import { SECOND, formatOffset, parseSpan } from "./spans.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

/** @import { App } from "./main.js" */

const BARS_HEIGHT = 34;
const STRIP_HEIGHT = 50;
const TICK_SECONDS = [
  0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600,
  86400,
];

/** @param {number} seconds */
function roundSeconds(seconds) {
  return Number(seconds.toFixed(6));
}

/**
 * @param {import("./model.js").Model} model
 * @param {number[]} edges
 */
export function formatSteps(model, edges) {
  return edges.map((edge) => formatOffset(model.secondsAt(edge))).join(" to ");
}

export class Timeline {
  /** @param {App} app */
  constructor(app) {
    this.app = app;
    this.canvas = /** @type {HTMLCanvasElement} */ (element("timeline"));
    this.count = app.model.stepCount;
    /** @type {[anchor: number, other: number] | null} Edges of buckets, during a drag. */
    this.drag = null;
    element("time").hidden = !app.model.hasTimeline;
    this.listen();
  }

  listen() {
    const { canvas } = this;
    const edgeAt = (/** @type {PointerEvent} */ event) =>
      Math.max(0, Math.min(Math.round(this.positionOf(event)), this.count));
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      canvas.setPointerCapture(event.pointerId);
      this.drag = [edgeAt(event), edgeAt(event)];
    });
    canvas.addEventListener("pointermove", (event) => {
      if (this.drag) {
        this.drag[1] = edgeAt(event);
        this.render();
      }
      const first = Math.max(0, Math.min(Math.floor(this.positionOf(event)), this.count - 1));
      const text = this.describe(this.dragged ?? [first, first + 1]);
      showTooltip(text, () => [text], event.clientX, event.clientY);
    });
    canvas.addEventListener("pointerup", () => {
      if (!this.drag) return;
      const range = this.dragged;
      this.drag = null;
      this.choose(range);
    });
    canvas.addEventListener("pointercancel", () => {
      this.drag = null;
      this.render();
    });
    canvas.addEventListener("pointerleave", hideTooltip);
  }

  /** @param {PointerEvent} event */
  positionOf(event) {
    return (event.offsetX / this.canvas.clientWidth) * this.count;
  }

  /** @returns {[number, number] | null} */
  get dragged() {
    return this.drag && this.drag[0] !== this.drag[1]
      ? [Math.min(...this.drag), Math.max(...this.drag)]
      : null;
  }

  /** @param {number[] | null} range */
  choose(range) {
    this.app.update({
      time: range?.map((edge) => roundSeconds(this.app.model.secondsAt(edge))).join("-") ?? "",
      span: "",
    });
  }

  /**
   * Moves the chosen span by its own length; with none, chooses the first or last tenth.
   * @param {1 | -1} direction
   */
  shift(direction) {
    if (!this.app.model.hasTimeline) return;
    const tenth = Math.ceil(this.count / 10);
    const [from, to] =
      this.app.model.steps ?? (direction > 0 ? [-tenth, 0] : [this.count, this.count + tenth]);
    const start = Math.max(0, Math.min(from + direction * (to - from), this.count - (to - from)));
    this.choose([start, start + to - from]);
  }

  /**
   * Stretches the chosen span, or the whole run, from its start.
   * @param {number} factor
   */
  stretch(factor) {
    if (!this.app.model.hasTimeline) return;
    const [from, to] = this.app.model.steps ?? [0, this.count];
    this.choose([from, Math.min(from + Math.ceil((to - from) * factor), this.count)]);
  }

  /** @param {[number, number]} range */
  describe([from, to]) {
    const { profile, model } = this.app;
    const sum = this.series
      .flatMap(({ values }) => [...values.subarray(from, to)])
      .reduce((a, b) => a + b, 0);
    const value = formatValue(sum, model.event) + (profile.diff ? " after" : "");
    const { history } = profile;
    const judgement = history && chooseRequests(model) && judgeMoments(model, history);
    return `${formatSteps(model, [from, to])} · ${judgement ? judgement.qualify(value) : value}`;
  }

  /** The layers of the bars, from the bottom: what the search matches, then each thread state. */
  get series() {
    const { model, profile } = this.app;
    const matches = findMatches(model);
    return model.remember("timeline", [model.filter, matches], () => {
      const { threadStates: states, stateOfSet } = model;
      const layers = [null, ...(states.length ? states : [null])].map((state) => ({
        state,
        values: new Float64Array(this.count),
      }));
      const layerOf = (/** @type {number} */ node, /** @type {number} */ labels) =>
        matches?.stacks[node] ? 0 : 1 + Math.max(0, stateOfSet[labels]);
      const sums = layers.map(({ values }) => values);
      if (profile.history && chooseRequests(model)) this.addMoments(sums, layerOf, profile.history);
      else this.addEntries(sums, layerOf);
      return layers;
    });
  }

  /**
   * @param {Float64Array[]} sums By layer.
   * @param {(node: number, labels: number) => number} layerOf
   */
  addEntries(sums, layerOf) {
    const { model, profile } = this.app;
    const { labels, bucket, value, node } = profile.entries;
    const sides =
      model.steps || model.selection
        ? model.makeSides({ ...model.filter, buckets: null, runs: undefined })
        : model.sides;
    for (const i of sides[sides.length - 1].entryOf)
      sums[layerOf(node[i], labels[i])][Math.min(bucket[i], this.count - 1)] += value[i];
  }

  /**
   * @param {Float64Array[]} sums By layer.
   * @param {(node: number, labels: number) => number} layerOf
   * @param {import("./history.js").History} history
   */
  addMoments(sums, layerOf, history) {
    const { model, profile } = this.app;
    const { start, spread, value, node, labels } = history.moments;
    const { rows, scales } = passingMoments(model, history);
    // What lies past the last whole step counts towards that.
    const bins = sums.map(() => new Bins(0, Math.round(profile.bucket * SECOND), this.count + 1));
    for (const i of rows)
      bins[layerOf(node[i], labels[i])].add(start[i], spread[i], value[i] * scales[i]);
    bins.forEach((layer, i) =>
      layer.finish().forEach((sum, step) => (sums[i][Math.min(step, this.count - 1)] += sum)),
    );
  }

  /** What is chosen, in steps. A span of the heat map or the threads may start inside one. */
  get chosen() {
    const { model, profile, state } = this.app;
    const span = profile.history && parseSpan(state.span);
    const steps = span?.map((edge) => Math.min(edge / SECOND / profile.bucket, this.count));
    return this.dragged ?? steps ?? model.steps ?? [0, this.count];
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number} width
   */
  paintBars(context, width) {
    const perBar = Math.ceil((this.count * 4) / width);
    const [from, to] = this.chosen;
    const { series } = this;
    const colors = series.map(({ state }, i) =>
      state === null ? themeValue(i ? "--timeline" : "--match") : stateColor(state),
    );
    const bars = Array.from({ length: Math.ceil(this.count / perBar) }, (_, bar) =>
      series.map(({ values }) =>
        values.subarray(bar * perBar, (bar + 1) * perBar).reduce((a, b) => a + b, 0),
      ),
    );
    const tallest = Math.max(...bars.map((parts) => parts.reduce((a, b) => a + b)));
    const edge = (/** @type {number} */ bucket) => snap((bucket * width) / this.count);

    bars.forEach((parts, bar) => {
      const first = bar * perBar;
      let y = BARS_HEIGHT;
      context.globalAlpha = first + perBar > from && first < to ? 1 : 0.3;
      parts.forEach((value, layer) => {
        const height = (value / tallest) * (BARS_HEIGHT - 2) || 0;
        context.fillStyle = colors[layer];
        context.fillRect(
          edge(first),
          (y -= height),
          edge(first + perBar) - edge(first) - 1,
          height,
        );
      });
    });
    context.globalAlpha = 1;
    context.strokeStyle = themeValue("--accent");
    if (to - from < this.count)
      context.strokeRect(edge(from) + 0.5, 0.5, edge(to) - edge(from) - 1, BARS_HEIGHT);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number} width
   */
  paintAxis(context, width) {
    const seconds = this.count * this.app.profile.bucket;
    const step = TICK_SECONDS.find((tick) => (tick / seconds) * width >= 90) ?? seconds / 4;
    context.font = `10px ${themeValue("--font")}`;
    context.fillStyle = themeValue("--faint");
    for (let tick = 0; tick * step < seconds; tick++) {
      const x = snap((tick * step * width) / seconds);
      context.fillRect(x, BARS_HEIGHT + 1, 1, 4);
      if (x < width - 40) context.fillText(formatOffset(tick * step), x + 4, STRIP_HEIGHT - 4);
    }
  }

  render() {
    const width = element("time").clientWidth;
    if (!width) return;
    const context = prepareCanvas(this.canvas, width, STRIP_HEIGHT);
    this.paintBars(context, width);
    this.paintAxis(context, width);
  }
}
