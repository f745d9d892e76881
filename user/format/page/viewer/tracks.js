/** A track for each thread, with its states over time. Only the tracks in sight are worked out. */

import { Bins } from "./bins.js";
import { stateColor } from "./colors.js";
import { make, snap, span, swatch, themeValue } from "./dom.js";
import { briefName } from "./names.js";
import { formatCount, formatSeconds, formatValue } from "./numbers.js";
import { requestIndex } from "./requests.js";
import { findOwner } from "./roles.js";
import { findMatches } from "./search.js";
import { judgeMoments, partInside, passingMoments } from "./selection.js";
import { MILLISECOND, SECOND, TimeScale, formatSpan, spanText } from "./spans.js";
import { toggled } from "./state.js";
import { listThreads } from "./threads.js";

/** @import { Chart, Draft, Plot, Point } from "./chart.js" */
/** @import { TimeSpan } from "./spans.js" */
/** @import { Thread } from "./threads.js" */

/** @typedef {Thread & {rows: number[], total: number, awake: number}} Track */

const TRACK_HEIGHT = matchMedia("(pointer: coarse)").matches ? 24 : 16;
const BAR_HEIGHT = TRACK_HEIGHT - 3;
const POINTER_REACH = 3;
const THREAD_ORDERS = [
  ["busiest", "Busiest first"],
  ["sight", "Busiest in sight"],
  ["name", "By name"],
];
const byName = new Intl.Collator("en", { numeric: true }).compare;

/**
 * Draws a height for each pixel across, on top of what is there, in as few rectangles as will do.
 * @param {CanvasRenderingContext2D} context
 * @param {number} left
 * @param {number} bottom
 * @param {Uint8Array} heights
 * @param {Uint8Array} bases Gains the heights.
 */
function stackHeights(context, left, bottom, heights, bases) {
  for (let x = 0, end = 1; x < heights.length; x = end++) {
    while (heights[end] === heights[x] && bases[end] === bases[x]) end++;
    if (!heights[x]) continue;
    context.fillRect(left + x, bottom - bases[x] - heights[x], end - x, heights[x]);
    bases.fill(bases[x] + heights[x], x, end);
  }
}

/** @implements {Plot} */
export class Tracks {
  /** @param {Chart} chart */
  constructor(chart) {
    this.chart = chart;
    this.app = chart.app;
    this.shortestSight = MILLISECOND / 10;
    this.label = "Threads: the up and down arrows choose one, and with Shift several";
  }

  /**
   * @param {TimeSpan} sight
   * @param {number} left
   * @param {number} width
   */
  scaleFor(sight, left, width) {
    return new TimeScale(sight, left, width);
  }

  extent() {
    return this.tracks.length * TRACK_HEIGHT;
  }

  /** A choice of tracks leaves the others in sight. */
  get passing() {
    return passingMoments(this.app.model, this.chart.history, this.app.model.labelledSets);
  }

  /** @returns {Track[]} */
  get tracks() {
    const { model, state } = this.app;
    const { history, scale } = this.chart;
    const { passing } = this;
    const [from, to] = state.order === "sight" ? [scale.from, scale.to] : [-Infinity, Infinity];
    return model.remember("tracks", [passing, state.order, from, to], () => {
      const { list, ofSet } = listThreads(model);
      const { labels, value, start, spread } = history.moments;
      const { stateOfSet } = model;
      const asleep = model.threadStates.indexOf("sleeping");
      /** @type {Track[]} */
      const all = list.map((thread) => ({ ...thread, rows: [], total: 0, awake: 0 }));
      for (const i of passing.rows) {
        const track = all[ofSet[labels[i]]];
        const amount = value[i] * passing.scales[i];
        track.rows.push(i);
        track.total += amount;
        if (asleep < 0 || stateOfSet[labels[i]] !== asleep)
          track.awake += amount * partInside(start[i], spread[i], from, to);
      }
      return all
        .filter(({ rows }) => rows.length)
        .sort(
          (a, b) =>
            (state.order === "name" ? 0 : b.awake - a.awake) ||
            byName(a.name, b.name) ||
            byName(a.id, b.id),
        );
    });
  }

  /** The states in the order in which they are stacked. An event without any has one layer. */
  get layers() {
    const { threadStates, event } = this.app.model;
    if (threadStates.length)
      return threadStates.map((state) => ({ name: state || "no state", color: stateColor(state) }));
    if (event.name === "cpu") return [{ name: "running", color: stateColor("running") }];
    return [{ name: event.name, color: themeValue("--timeline") }];
  }

  /** The time that a value of 1 stands for; 0 if the event does not measure time. */
  get timePerValue() {
    const { event, eventIndex, profile } = this.app.model;
    return event.unit === "nanoseconds" ? 1 : profile.periods[eventIndex];
  }

  /**
   * By layer, the height of each pixel. A wait that was seen whole has its exact place, and samples
   * share what such waits leave. So a gap is time of which nothing is known.
   * @param {Track} track
   * @param {number} layerCount
   */
  measure({ rows }, layerCount) {
    const { from, to, pixel, width } = this.chart.scale;
    const { start, duration, spread, value, labels } = this.chart.history.moments;
    const { stateOfSet } = this.app.model;
    const { timePerValue } = this;
    const { scales } = this.passing;
    const [exact, sampled] = [0, 1].map(() =>
      Array.from({ length: layerCount }, () => new Bins(from, pixel, width)),
    );
    for (const i of rows) {
      const layer = Math.max(stateOfSet[labels[i]], 0);
      const time = value[i] * timePerValue;
      if (start[i] - time > to || start[i] + duration[i] + time < from) continue;
      if (spread[i]) exact[layer].add(start[i], spread[i], spread[i]);
      if (duration[i]) {
        const unplaced = spread[i]
          ? spread[i] * (scales[i] - 1)
          : (time || duration[i]) * scales[i];
        if (unplaced) sampled[layer].add(start[i], duration[i], unplaced);
      } else sampled[layer].add(start[i] - time / 2, time, time * scales[i] || pixel);
    }
    const [waits, samples] = [exact, sampled].map((all) => all.map((bins) => bins.finish()));
    const heights = waits.map(() => new Uint8Array(width));
    for (let x = 0; x < width; x++) {
      let [waited, claimed] = [0, 0];
      for (let layer = 0; layer < layerCount; layer++) {
        waited += waits[layer][x];
        claimed += samples[layer][x];
      }
      const granted =
        claimed && Math.min((Math.max(1 - waited / pixel - 1e-6, 0) * pixel) / claimed, 1);
      for (let layer = 0, room = BAR_HEIGHT; layer < layerCount; layer++) {
        const share =
          waits[layer][x] / Math.max(waited, pixel) + (samples[layer][x] * granted) / pixel;
        heights[layer][x] = share && Math.min(Math.max(Math.round(share * BAR_HEIGHT), 1), room);
        room -= heights[layer][x];
      }
    }
    return heights;
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Track} track
   * @param {number} top
   * @param {Uint8Array} stacks Those that the search matches.
   */
  paintMatches(context, { rows }, top, stacks) {
    const { scale } = this.chart;
    const { start, duration, node } = this.chart.history.moments;
    let painted = 0;
    for (const i of rows) {
      if (!stacks[node[i]] || start[i] >= scale.to || start[i] + duration[i] < scale.from) continue;
      const left = Math.floor(scale.x(start[i]));
      const right = Math.max(Math.round(scale.x(start[i] + duration[i])), left + 1);
      if (right > painted) context.fillRect(left, top + 1, right - left, 4);
      painted = Math.max(painted, right);
    }
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Track} track
   * @param {number} top
   */
  paintName(context, { name }, top) {
    const room = this.chart.scale.left - 10;
    // Threads of a pool differ at the end of their names.
    let text = name;
    const letters = [...name];
    for (
      let kept = Math.min(letters.length, 40);
      context.measureText(text).width > room && kept > 2;
    ) {
      const half = --kept >> 1;
      text = `${letters.slice(0, half).join("")}…${letters.slice(half - kept).join("")}`;
    }
    context.fillText(text, 4, top + TRACK_HEIGHT / 2 + 4);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {TimeSpan | null} time
   * @param {string[]} keys Of the chosen tracks.
   */
  paint(context, time, keys) {
    const { chart, layers, tracks } = this;
    const { scale, height, scrolled } = chart;
    const matches = findMatches(this.app.model);
    const chosen = new Set(keys);
    const [text, tint, veil, match] = ["--text", "--accent-tint", "--veil", "--match"].map(
      themeValue,
    );
    const end = Math.min(tracks.length, (scrolled + height) / TRACK_HEIGHT);
    for (let index = Math.floor(scrolled / TRACK_HEIGHT); index < end; index++) {
      const [track, top] = [tracks[index], snap(index * TRACK_HEIGHT - scrolled)];
      const bases = new Uint8Array(scale.width);
      context.fillStyle = tint;
      if (chosen.has(track.key)) context.fillRect(0, top, scale.left, TRACK_HEIGHT);
      context.fillStyle = text;
      this.paintName(context, track, top);
      this.measure(track, layers.length).forEach((heights, layer) => {
        context.fillStyle = layers[layer].color;
        stackHeights(context, scale.left, top + 1 + BAR_HEIGHT, heights, bases);
      });
      context.fillStyle = match;
      if (matches) this.paintMatches(context, track, top, matches.stacks);
      context.fillStyle = veil;
      if (chosen.size && !chosen.has(track.key))
        context.fillRect(scale.left, top, scale.width, TRACK_HEIGHT);
    }
    context.fillStyle = themeValue("--pause");
    context.globalAlpha = 0.3;
    for (const pause of chart.strips.exactPauses()) {
      const across = scale.x(pause.end) - scale.x(pause.start);
      if (across >= 0.5) context.fillRect(scale.x(pause.start), 0, across, height);
    }
    context.globalAlpha = 1;
    chart.paintChosen(context, time, height);
  }

  /** @param {Point} point */
  indexAt({ y }) {
    return Math.max(0, Math.floor((y + this.chart.scrolled) / TRACK_HEIGHT));
  }

  /**
   * Chooses the tracks that the drag touches, and unless it is over their names, its time.
   * @param {Point} from
   * @param {Point} to
   * @returns {Draft}
   */
  drag(from, to) {
    const [first, last] = [this.indexAt(from), this.indexAt(to)].sort((a, b) => a - b);
    const time = this.chart.scale.between(from.x, to.x);
    const track = this.tracks.slice(first, last + 1).map(({ key }) => key);
    return time ? { track, span: spanText(time) } : { track };
  }

  /**
   * @param {Point} point
   * @param {boolean} adds
   * @returns {Draft}
   */
  click(point, adds) {
    const { track } = this.app.state;
    const key = this.tracks[this.indexAt(point)]?.key;
    if (!key) return { track: [] };
    return { track: adds || String(track) === key ? toggled(track, key) : [key] };
  }

  /**
   * @param {number} step
   * @param {boolean} adds
   */
  move(step, adds) {
    const { tracks, app, chart } = this;
    const { track } = app.state;
    const current = tracks.findIndex(({ key }) => key === track.at(-1));
    const wanted = current < 0 ? Math.ceil(chart.scrolled / TRACK_HEIGHT) : current + step;
    const index = Math.max(0, Math.min(wanted, tracks.length - 1));
    const key = tracks[index]?.key;
    if (!key) return;
    chart.reveal(index * TRACK_HEIGHT, TRACK_HEIGHT);
    app.update({ track: [...(adds ? track.filter((other) => other !== key) : []), key] }, "track");
  }

  /** @param {KeyboardEvent} event */
  command({ key, shiftKey }) {
    const step = { ArrowUp: -1, ArrowDown: 1 }[key];
    const across = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (step) return () => this.move(step, shiftKey);
    return across ? () => this.chart.pan(across / 4) : undefined;
  }

  /**
   * What the thread did at the moment that is nearest to a time.
   * @param {Track} track
   * @param {number} time
   */
  describeMoment({ rows }, time) {
    const { model, profile } = this.app;
    const { history, scale } = this.chart;
    const { start, duration, node, labels, request, value } = history.moments;
    const { timePerValue } = this;
    let [found, nearest] = [-1, Infinity];
    for (const i of rows) {
      const distance = Math.max(start[i] - time, time - start[i] - duration[i], 0);
      const reach = POINTER_REACH * scale.pixel + (duration[i] ? 0 : (value[i] * timePerValue) / 2);
      if (distance < nearest && distance <= reach) [found, nearest] = [i, distance];
    }
    if (found < 0) return [`No sample at ${formatSpan([time], 3)}`];
    const { name } = this.layers[Math.max(model.stateOfSet[labels[found]], 0)];
    const { tree } = model;
    const leaf = tree.method[node[found]] ? node[found] : tree.parent[node[found]];
    const owner = tree.method[findOwner(tree, profile.frames.role, leaf)];
    const length = duration[found] ? ` for ${formatSeconds(duration[found] / SECOND)} from` : " at";
    const lines = [`${name}${length} ${formatSpan([start[found]], 4)}`];
    if (owner) lines.push(`in ${briefName(profile.names[owner])}`);
    if (request[found] < 0) return lines;
    const endpoint = history.texts[history.requests.endpoint[request[found]]];
    return [...lines, `${endpoint} ${requestIndex(model, history).traceId(request[found])}`];
  }

  /**
   * @param {Point} point
   * @param {Point} [anchor] Where a drag began.
   */
  describe(point, anchor) {
    const { model } = this.app;
    const { scale, history } = this.chart;
    const track = this.tracks[this.indexAt(point)];
    if (anchor) {
      const time = scale.between(anchor.x, point.x);
      return time ? [formatSpan(time)] : [];
    }
    if (!track) return [];
    const title =
      [...new Set([track.name, track.id])].join(" ") + (track.process && ` in ${track.process}`);
    if (point.x >= scale.left) return [title, ...this.describeMoment(track, scale.time(point.x))];
    const { list, ofSet } = listThreads(model);
    const own = model.labelledSets.map((passes, id) =>
      Number(passes && list[ofSet[id]].key === track.key),
    );
    return [
      title,
      judgeMoments(model, history, own).qualify(formatValue(track.total, model.event)),
    ];
  }

  key() {
    const { model } = this.app;
    const { length } = this.tracks;
    const { passing } = this;
    const isUsed = model.remember("usedLayers", [passing], () => {
      const { stateOfSet } = model;
      const { labels } = this.chart.history.moments;
      const used = new Uint8Array(this.layers.length);
      for (const i of passing.rows) used[Math.max(stateOfSet[labels[i]], 0)] = 1;
      return used;
    });
    return [
      span("faint", `${formatCount(length)} thread${length === 1 ? "" : "s"}`),
      ...this.layers
        .filter((_, layer) => isUsed[layer])
        .map(({ name, color }) => span("", swatch(color), name)),
    ];
  }

  controls() {
    const { app } = this;
    const options = THREAD_ORDERS.map(([value, text]) =>
      make("option", { value, selected: value === app.state.order }, text),
    );
    const menu = make("select", { id: "order", ariaLabel: "Order of the threads" }, ...options);
    menu.onchange = () => app.update({ order: menu.value });
    return [menu];
  }
}
