/** The heat map: a column for each second, which runs from top to bottom in fifty cells. */

import { Bins } from "./bins.js";
import { heatColor } from "./colors.js";
import { make, snap, span, swatch, themeValue } from "./dom.js";
import { STATE_LABEL, groupFilters } from "./labels.js";
import { formatSeconds, formatValue } from "./numbers.js";
import { findMatches } from "./search.js";
import { chooseRequests, judgeMoments, passingMoments } from "./selection.js";
import { SECOND, TimeScale, formatSpan, parseSpan, roundStep, spanText } from "./spans.js";

/** @import { Chart, Draft, Plot, Point } from "./chart.js" */
/** @import { TimeSpan } from "./spans.js" */

const CELLS_IN_COLUMN = 50;
const NARROWEST_COLUMN = 3;
const SHADES = 24;
/** The hottest cells share the last shade, so that one of them cannot make all others pale. */
const SHADED_SHARE = 0.99;

/** @implements {Plot} */
export class HeatMap {
  /** @param {Chart} chart */
  constructor(chart) {
    this.chart = chart;
    this.app = chart.app;
    this.column = SECOND;
    this.shortestSight = SECOND;
    this.label = "Heat map: the arrow keys move the span, and with Shift resize it";
  }

  get cell() {
    return this.column / CELLS_IN_COLUMN;
  }

  /**
   * Where the seconds in sight are too many for the pixels, a column has several.
   * @param {TimeSpan} sight
   * @param {number} left
   * @param {number} width
   */
  scaleFor([from, to], left, width) {
    const column = roundStep(Math.max(SECOND, ((to - from) * NARROWEST_COLUMN) / width));
    this.column = column;
    const first = Math.floor(from / column);
    // A run of ten seconds lasts a moment longer, which is not worth a column.
    const end = Math.max(Math.ceil((to - this.cell) / column), first + 1);
    return new TimeScale([first * column, end * column], left, width);
  }

  extent() {
    return 0;
  }

  /**
   * Where every thread is seen all the time, all cells weigh the same, and only the threads that
   * are awake can tell them apart. The waits of requests do come and go.
   */
  get isFlat() {
    const { model, state } = this.app;
    const filters = groupFilters(state.label);
    const isOfRequests =
      filters.has("endpoint") || chooseRequests(model) || this.chart.history.hasOnlyRequests;
    const hasBoth = ["running", "sleeping"].every((name) => model.threadStates.includes(name));
    return hasBoth && !isOfRequests && !filters.has(STATE_LABEL);
  }

  get shadesAwake() {
    return this.isFlat && !this.app.state.asleep;
  }

  /** The value in each cell, in order of time; the part that sets its shade; and what matches. */
  get cells() {
    const { model } = this.app;
    const { history, scale } = this.chart;
    const passing = passingMoments(model, history);
    const matches = findMatches(model);
    const { shadesAwake } = this;
    const inputs = [passing, matches, scale.from, scale.to, this.cell, shadesAwake];
    return model.remember("heat", inputs, () => {
      const { start, spread, value, node, labels } = history.moments;
      const { stateOfSet } = model;
      const asleep = model.threadStates.indexOf("sleeping");
      const count = Math.round((scale.to - scale.from) / this.cell);
      const [all, awake, matched] = [0, 1, 2].map(() => new Bins(scale.from, this.cell, count));
      for (const i of passing.rows) {
        const amount = value[i] * passing.scales[i];
        all.add(start[i], spread[i], amount);
        if (shadesAwake && stateOfSet[labels[i]] !== asleep) awake.add(start[i], spread[i], amount);
        if (matches?.stacks[node[i]]) matched.add(start[i], spread[i], amount);
      }
      const values = all.finish();
      const shaded = shadesAwake ? awake.finish() : values;
      const sorted = shaded.filter(Boolean).sort();
      const hottest = sorted[Math.ceil(sorted.length * SHADED_SHARE) - 1] ?? 0;
      return { values, shaded, matched: matched.finish(), hottest };
    });
  }

  /** @param {Point} point */
  cellAt({ x, y }) {
    const { scale, height } = this.chart;
    const columns = Math.round((scale.to - scale.from) / this.column);
    const column = Math.min(Math.floor((scale.time(x) - scale.from) / this.column), columns - 1);
    const row = Math.max(0, Math.min((y / height) * CELLS_IN_COLUMN, CELLS_IN_COLUMN - 1));
    return column * CELLS_IN_COLUMN + Math.floor(row);
  }

  /**
   * @param {Point[]} points
   * @returns {TimeSpan}
   */
  spanOf(...points) {
    const starts = points.map((point) => this.chart.scale.from + this.cellAt(point) * this.cell);
    return [Math.min(...starts), Math.max(...starts) + this.cell];
  }

  /**
   * @param {Point} from
   * @param {Point} to
   * @returns {Draft}
   */
  drag(from, to) {
    return { span: spanText(this.spanOf(from, to)) };
  }

  /**
   * @param {Point} point
   * @param {boolean} adds
   * @returns {Draft}
   */
  click(point, adds) {
    const { state } = this.app;
    if (point.x < this.chart.scale.left) return { span: "" };
    const edges = [...this.spanOf(point), ...((adds && parseSpan(state.span)) || [])];
    const text = spanText([Math.min(...edges), Math.max(...edges)]);
    return { span: text === state.span && !adds ? "" : text };
  }

  /** @param {KeyboardEvent} event */
  command({ key, shiftKey }) {
    const { cell, column, chart } = this;
    const step = { ArrowUp: -cell, ArrowDown: cell, ArrowLeft: -column, ArrowRight: column }[key];
    if (!step) return undefined;
    const chosen = parseSpan(this.app.state.span);
    if (!chosen) return () => chart.moveSpan(chart.scale.from, Math.abs(step));
    const length = chosen[1] - chosen[0];
    if (shiftKey) return () => chart.moveSpan(chosen[0], Math.max(length + step, cell));
    return () => chart.moveSpan(chosen[0] + step, length);
  }

  /**
   * @param {Point} point
   * @param {Point} [anchor] Where a drag began.
   */
  describe(point, anchor = point) {
    const { model } = this.app;
    const { scale, history } = this.chart;
    if (anchor.x < scale.left) return [];
    const [first, last] = [this.cellAt(anchor), this.cellAt(point)].sort((a, b) => a - b);
    const { cells } = this;
    const [value, shaded, matched] = [cells.values, cells.shaded, cells.matched].map((sums) =>
      sums.subarray(first, last + 1).reduce((a, b) => a + b),
    );
    const amount = (/** @type {number} */ sum) =>
      judgeMoments(model, history).qualify(formatValue(sum, model.event));
    const time = this.spanOf(anchor, point);
    return [
      `${formatSpan(time)} · ${amount(value)}`,
      ...(this.shadesAwake ? [`${amount(shaded)} awake`] : []),
      ...(matched ? [`${amount(matched)} matched`] : []),
      ...(first === last ? this.chart.strips.describePauses(time) : []),
    ];
  }

  /**
   * Visits the part of each column that a span covers.
   * @param {TimeSpan} time
   * @param {(x: number, y: number, width: number, height: number) => void} visit
   */
  cover([from, to], visit) {
    const { column } = this;
    const { scale, height } = this.chart;
    const end = Math.min(to, scale.to);
    for (
      let at = Math.floor(Math.max(from, scale.from) / column) * column;
      at < end;
      at += column
    ) {
      const [left, right] = [at, at + column].map((edge) => snap(scale.x(edge)));
      const [top, bottom] = [Math.max(from, at), Math.min(end, at + column)].map((edge) =>
        snap(((edge - at) / column) * height),
      );
      visit(left, top, right - left, Math.max(bottom - top, 1));
    }
  }

  /** @param {CanvasRenderingContext2D} context */
  paintCells(context) {
    const { scale, height, whole } = this.chart;
    const { values, shaded, matched, hottest } = this.cells;
    const shades = Array.from({ length: SHADES + 1 }, (_, shade) => heatColor(shade / SHADES));
    const tops = Array.from({ length: CELLS_IN_COLUMN + 1 }, (_, row) =>
      snap((row * height) / CELLS_IN_COLUMN),
    );
    const gap = Number(this.column / scale.pixel >= 8);
    const matchColor = themeValue("--match");
    context.fillStyle = themeValue("--tint");
    this.cover(whole, (x, y, width, down) => context.fillRect(x, y, width - gap, down));
    for (let first = 0; first < values.length; first += CELLS_IN_COLUMN) {
      const time = scale.from + first * this.cell;
      const left = snap(scale.x(time));
      const width = snap(scale.x(time + this.column)) - left - gap;
      for (let row = 0; row < CELLS_IN_COLUMN; row++) {
        const [cell, down] = [first + row, tops[row + 1] - tops[row]];
        if (shaded[cell]) {
          context.fillStyle = shades[Math.round(Math.min(shaded[cell] / hottest, 1) * SHADES)];
          context.fillRect(left, tops[row], width, down);
        }
        if (!matched[cell]) continue;
        context.fillStyle = matchColor;
        context.fillRect(
          left,
          tops[row],
          Math.max((width * matched[cell]) / values[cell], 1),
          down,
        );
      }
    }
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {TimeSpan | null} chosen
   */
  paint(context, chosen) {
    const { scale, height, strips } = this.chart;
    this.paintCells(context);
    context.fillStyle = themeValue("--pause");
    for (const { start, end } of strips.exactPauses()) {
      if (end - start < this.cell / 4) continue;
      this.cover([start, end], (x, y, width, down) =>
        context.fillRect(x, y, Math.min(width / 3, 6), down),
      );
    }
    context.fillStyle = themeValue("--faint");
    context.textAlign = "right";
    for (let fifth = 0; fifth < 5; fifth++) {
      const text = fifth ? `+${formatSeconds((this.column * fifth) / 5 / SECOND)}` : "+0";
      context.fillText(text, scale.left - 6, (height * fifth) / 5 + 9);
    }
    if (!chosen) return;
    context.fillStyle = themeValue("--veil");
    this.cover([scale.from, chosen[0]], context.fillRect.bind(context));
    this.cover([chosen[1], scale.to], context.fillRect.bind(context));
    this.outline(context, chosen);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {TimeSpan} chosen
   */
  outline(context, chosen) {
    /** @type {[number, number][][]} */
    const [upper, lower] = [[], []];
    this.cover(chosen, (x, y, width, height) => {
      upper.push([x, y], [x + width, y]);
      lower.push([x, y + height], [x + width, y + height]);
    });
    context.beginPath();
    for (const corner of [...upper, ...lower.reverse()]) context.lineTo(...corner);
    context.closePath();
    context.strokeStyle = themeValue("--accent");
    context.lineWidth = 2;
    context.stroke();
  }

  key() {
    const { model } = this.app;
    const { hottest } = this.cells;
    const sizes = [this.column, this.cell].map((size) => formatSeconds(size / SECOND));
    const shades = [0, 1 / 3, 2 / 3, 1].map((heat) => swatch(heatColor(heat)));
    const most = `${formatValue(hottest, model.event)} or more${this.shadesAwake ? ", of threads awake" : ""}`;
    return [
      span("faint", `A column is ${sizes[0]}, a cell ${sizes[1]}`),
      ...(hottest ? [span("shades", ...shades, most)] : []),
    ];
  }

  controls() {
    const { app } = this;
    const properties = {
      id: "asleep",
      title: "Shade by all threads, and not only by those that are awake",
      ariaPressed: String(app.state.asleep),
      onclick: () => app.update({ asleep: !app.state.asleep }),
    };
    return this.isFlat ? [make("button", properties, "With sleeping")] : [];
  }
}
