/** One JVM's own figures, in strips under a chart: pauses, heap, safepoints and compilation. */

import { make, themeValue } from "./dom.js";
import { labelValue } from "./labels.js";
import { formatBare, formatCount, formatTime } from "./numbers.js";
import { formatSpan } from "./spans.js";

/** @import { Chart, Point } from "./chart.js" */
/** @import { Jvm, Pause, Reading } from "./history.js" */
/** @import { TimeSpan } from "./spans.js" */

/**
 * @typedef {object} Bar
 * @property {number} start
 * @property {number} end
 * @property {number} height
 * @property {number} [amount] What it stands for, if its height is that for each nanosecond.
 * @property {boolean} [isVague] Its place is not exact.
 */

/**
 * @typedef {object} Strip
 * @property {string} name
 * @property {string} color A custom property.
 * @property {Bar[]} bars
 * @property {(amount: number) => string} format
 * @property {(time: TimeSpan) => string[]} describe
 */

export const JVM_STRIP_HEIGHT = 20;
const MAX_NAMED_PAUSES = 4;
const STRIP_REACH = 2;

/** @param {number} bytes */
function formatBytes(bytes) {
  return formatBare(bytes, { name: "", unit: "bytes" });
}

/**
 * @param {number} count
 * @param {string} noun
 */
function counted(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * @param {Pause[]} pauses
 * @param {TimeSpan} time
 */
function pausesIn(pauses, [from, to]) {
  return pauses.filter(({ start, end }) => start < to && end > from);
}

/** @param {Pause} pause */
function describePause({ start, end, duration, count, name }) {
  const length = formatTime(duration);
  const what = count > 1 ? `${counted(count, "pause")}, ${length} in all,` : `A pause of ${length}`;
  const isExact = end - start <= duration;
  const when = isExact ? `at ${formatSpan([start], 4)}` : `within ${formatSpan([start, end], 4)}`;
  return `${what} ${when}${name && ` · ${name}`}`;
}

/**
 * @param {Pause[]} all
 * @param {TimeSpan} time
 */
function describePausesIn(all, time) {
  const pauses = pausesIn(all, time).sort((a, b) => b.duration - a.duration);
  const more = pauses.slice(MAX_NAMED_PAUSES).reduce((sum, { count }) => sum + count, 0);
  const lines = pauses.slice(0, MAX_NAMED_PAUSES).map(describePause);
  return more ? [...lines, `and ${formatCount(more)} more`] : lines;
}

/**
 * @param {Pause[]} pauses
 * @param {boolean} lacksPauses
 * @returns {Strip}
 */
function pauseStrip(pauses, lacksPauses) {
  return {
    name: "GC pauses",
    color: "--pause",
    bars: pauses.map(({ start, end, duration, count }) => ({
      start,
      end,
      height: duration / count,
      isVague: end - start > duration,
    })),
    format: formatTime,
    describe: (time) => [
      ...describePausesIn(pauses, time),
      ...(lacksPauses ? ["The shortest pauses were not kept."] : []),
    ],
  };
}

/**
 * @param {Reading[]} all
 * @returns {Strip}
 */
function heapStrip(all) {
  const readings = all.filter(({ heapUsed }) => heapUsed >= 0);
  const bars = readings.map(({ time, heapUsed }, i) => ({
    start: time,
    end: readings[i + 1]?.time ?? time,
    height: heapUsed,
  }));
  const describe = (/** @type {TimeSpan} */ [from, to]) => {
    const reading = readings[bars.findIndex(({ end }) => end > (from + to) / 2)] ?? readings.at(-1);
    const { heapUsed, heapCommitted, time } = reading;
    const committed = heapCommitted >= 0 ? ` of ${formatBytes(heapCommitted)} committed` : "";
    return [`${formatBytes(heapUsed)} in use${committed} at ${formatSpan([time], 3)}`];
  };
  return { name: "Heap", color: "--timeline", bars, format: formatBytes, describe };
}

/**
 * What a running total grew by between two readings. The JVM adds a time when that is over, so it
 * can be more than the time between them.
 * @param {Reading[]} all
 * @param {Pick<Strip, "name" | "color">} look
 * @param {string} noun
 * @param {(keyof Reading)[]} figures A time, the count that goes with it, and any time to stop.
 * @returns {Strip}
 */
function totalStrip(all, look, noun, figures) {
  const [total] = figures;
  const readings = all.filter((reading) => reading[total] >= 0);
  const steps = readings
    .slice(1)
    .map((after, i) => ({ before: readings[i], after }))
    // A total that falls is another JVM's, under the same pid.
    .filter(({ before, after }) => after.time > before.time && after[total] >= before[total]);
  const bars = steps.map(({ before, after }) => ({
    start: before.time,
    end: after.time,
    height: (after[total] - before[total]) / (after.time - before.time),
    amount: after[total] - before[total],
  }));
  const describe = (/** @type {TimeSpan} */ [from, to]) => {
    const near = steps.filter(({ before, after }) => before.time < to && after.time > from);
    if (!near.length) return [];
    const [time, count, toStop] = figures.map((figure) =>
      near.every(({ before, after }) => before[figure] >= 0 && after[figure] >= 0)
        ? near.reduce((sum, { before, after }) => sum + after[figure] - before[figure], 0)
        : -1,
    );
    const parts = [
      count >= 0 && `${counted(count, noun)} ended`,
      `${formatTime(time)} in all`,
      toStop >= 0 && `${formatTime(toStop)} waiting for the threads to stop`,
    ];
    const when = formatSpan([near[0].before.time, near[near.length - 1].after.time], 3);
    return [`${when} · ${parts.filter(Boolean).join(", ")}`];
  };
  return { ...look, bars, format: formatTime, describe };
}

/**
 * @param {Jvm} jvm
 * @param {boolean} lacksPauses
 */
function stripsOf({ pauses, readings }, lacksPauses) {
  return [
    pauses.length
      ? pauseStrip(pauses, lacksPauses)
      : totalStrip(readings, { name: "GC pauses", color: "--pause" }, "pause", [
          "pauseTime",
          "pauses",
        ]),
    heapStrip(readings),
    totalStrip(readings, { name: "Safepoints", color: "--warning" }, "safepoint", [
      "safepointTime",
      "safepoints",
      "timeToSafepoint",
    ]),
    totalStrip(readings, { name: "Compiling", color: "--good" }, "compilation", [
      "compilationTime",
      "compilations",
    ]),
  ].filter(({ bars }) => bars.length);
}

export class JvmStrips {
  /** @param {Chart} chart */
  constructor(chart) {
    this.chart = chart;
    this.app = chart.app;
  }

  /** The JVMs whose samples the filters leave, with their names; all, if they leave none. */
  get candidates() {
    const { model, profile } = this.app;
    const { allowedSets } = model;
    return model.remember("jvms", [allowedSets], () => {
      const sets = profile.labelSets.filter((_, id) => allowedSets[id]);
      const names = new Map(
        sets.flatMap((set) => {
          const [pid, host, name] = ["pid", "host", "process"].map((key) => labelValue(set, key));
          return [host, ""].map((each) => [`${pid}@${each}`, name]);
        }),
      );
      const all = this.chart.history.jvms.map((jvm) => ({
        jvm,
        name: names.get(`${jvm.pid}@${jvm.host}`),
      }));
      const left = all.filter(({ name }) => name !== undefined);
      return left.length ? left : all;
    });
  }

  /** @returns {Jvm | undefined} */
  get jvm() {
    const { candidates } = this;
    return (candidates.find(({ jvm }) => jvm.key === this.app.state.jvm) ?? candidates[0])?.jvm;
  }

  get list() {
    const { jvm } = this;
    return this.app.model.remember("strips", [jvm], () =>
      jvm ? stripsOf(jvm, this.chart.history.lacksPauses) : [],
    );
  }

  /** Those in sight whose place is known. */
  exactPauses() {
    const { from, to } = this.chart.scale;
    const pauses = pausesIn(this.jvm?.pauses ?? [], [from, to]);
    return pauses.filter(({ start, end, duration }) => end - start <= duration);
  }

  /** @param {TimeSpan} time */
  describePauses(time) {
    return describePausesIn(this.jvm?.pauses ?? [], time);
  }

  /**
   * @param {Point} point
   * @returns {{strip: Strip | undefined, time: TimeSpan}}
   */
  near({ x, y }) {
    const { scale } = this.chart;
    const strip = this.list[Math.floor(y / JVM_STRIP_HEIGHT)];
    return { strip, time: [scale.time(x - STRIP_REACH), scale.time(x + STRIP_REACH)] };
  }

  /**
   * The time of the tallest bar by the pointer.
   * @param {Point} point
   * @returns {TimeSpan | null}
   */
  barAt(point) {
    const { strip, time } = this.near(point);
    const bars = strip?.bars.filter(({ start, end }) => start < time[1] && end > time[0]);
    const [bar] = bars?.sort((a, b) => b.height - a.height) ?? [];
    return bar && point.x >= this.chart.scale.left ? [bar.start, bar.end] : null;
  }

  /** @param {Point} point */
  describe(point) {
    const { strip, time } = this.near(point);
    if (!strip) return [];
    if (point.x < this.chart.scale.left)
      return [strip.name, "The figure is the tallest bar in sight."];
    const lines = strip.describe(time);
    return [strip.name, ...(lines.length ? lines : ["Nothing was recorded here."])];
  }

  /** @param {CanvasRenderingContext2D} context */
  paint(context) {
    const { scale } = this.chart;
    const [faint, line] = ["--faint", "--line"].map(themeValue);
    this.list.forEach(({ name, color, bars, format }, index) => {
      const bottom = (index + 1) * JVM_STRIP_HEIGHT - 1;
      const seen = bars.filter(({ start, end }) => start < scale.to && end >= scale.from);
      const { height: tallest = 0, amount = tallest } =
        seen.reduce((most, bar) => (bar.height > most.height ? bar : most), seen[0]) ?? {};
      context.fillStyle = line;
      context.fillRect(0, bottom, scale.left + scale.width, 1);
      context.fillStyle = faint;
      context.textAlign = "left";
      context.fillText(name, 4, bottom - 5);
      context.textAlign = "right";
      if (scale.left > 120) context.fillText(format(amount), scale.left - 6, bottom - 5);
      context.fillStyle = themeValue(color);
      for (const { start, end, height, isVague } of seen) {
        const left = Math.round(scale.x(start));
        const up = height && Math.max((height / tallest) * (JVM_STRIP_HEIGHT - 3), 1);
        context.globalAlpha = isVague ? 0.45 : 1;
        context.fillRect(left, bottom - up, Math.max(Math.round(scale.x(end)) - left, 1), up);
      }
      context.globalAlpha = 1;
    });
  }

  /** With several JVMs, a menu says whose figures these are. */
  controls() {
    const { candidates, jvm: shown } = this;
    if (this.chart.history.jvms.length < 2) return [];
    const options = candidates.map(({ jvm, name }) =>
      make("option", { value: jvm.key, selected: jvm === shown }, `JVM ${jvm.key} ${name ?? ""}`),
    );
    const menu = make("select", { id: "jvm", ariaLabel: "Whose figures to show" }, ...options);
    menu.onchange = () => this.app.update({ jvm: menu.value });
    return [menu];
  }
}
