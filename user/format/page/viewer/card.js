/** What the card says of a box, or of a strip of narrow ones. */

import { describeCandidates } from "./candidates.js";
import { changeCell } from "./change.js";
import { KINDS, STATE_KIND, UNRESOLVED, kindColor, stateColor } from "./colors.js";
import { make, span, swatch, withBar } from "./dom.js";
import { briefName, nameElement } from "./names.js";
import { formatCount, formatSeconds, formatShare, formatShares, formatValue } from "./numbers.js";

/** @import { Box } from "./boxes.js" */
/** @import { Change } from "./comparison.js" */
/** @import { Cell } from "./layout.js" */
/** @import { Model } from "./model.js" */
/** @import { Side } from "./side.js" */

/**
 * @typedef {object} Figure
 * @property {string} heading
 * @property {number[]} values By side.
 * @property {Change} [change]
 * @property {() => string} [presence]
 */

const MAX_LINES = 5;
const MAX_COMPARED_LINES = 3;

/**
 * @param {Model} model
 * @param {Figure[]} figures
 */
export function figureTable({ sides, event, eventIndex }, figures) {
  const isDiff = sides.length > 1;
  const rows = figures.map(({ heading, values, change, presence }) => {
    const cells = values.flatMap((value, i) => {
      const { total, run } = sides[i];
      const share = make("b", {}, formatShares([value], [total]));
      const amount = formatValue(value, event);
      const time = (value * run.periods[eventIndex]) / 1e9;
      if (isDiff) return [make("td", { className: "number" }, span("amount faint", amount), share)];
      return [
        make("td", { className: "number" }, share),
        make("td", { className: "number" }, amount),
        ...(time ? [make("td", { className: "number faint" }, formatSeconds(time))] : []),
      ];
    });
    if (isDiff) cells.push(changeCell(change, presence));
    return make("tr", {}, make("th", {}, heading), ...cells);
  });
  const headings = [
    make("th", {}),
    ...sides.map(({ run }) => make("th", { className: "side" }, run.name)),
    make("th", { className: "side" }, "change"),
  ];
  return make(
    "table",
    { className: "figures" },
    ...(isDiff ? [make("thead", {}, make("tr", {}, ...headings))] : []),
    make("tbody", {}, ...rows),
  );
}

/**
 * A method's figure in all stacks, as the table has it.
 * @param {Model} model
 * @param {string} heading
 * @param {"self" | "total"} name
 * @param {number} method
 * @returns {Figure}
 */
export function methodFigure(model, heading, name, method) {
  return {
    heading,
    values: model.sides.map((side) => side.methods[name][method]),
    change: model.comparison?.changes.get(method)?.[name],
    presence: name === "total" ? () => model.presenceOf(method) : undefined,
  };
}

/**
 * @param {Model} model
 * @param {Box[]} boxes Siblings.
 * @returns {Figure}
 */
export function totalFigure(model, boxes) {
  const sources = boxes.length > 1 ? boxes.flatMap((box) => box.sources) : boxes[0].sources;
  const pair = model.sides.map((side) => side.measure(sources, model.boxes.spanOf(boxes[0])));
  const change = model.comparison?.judge(pair, "total");
  return {
    heading: "Total",
    values: pair.map(({ value }) => value),
    // A strip's boxes are picked by their size, which would bias a test.
    change: change && boxes.length > 1 ? { ...change, verdict: "" } : change,
    presence: () => model.presenceOf(boxes[0].method),
  };
}

/**
 * @param {Model} model
 * @param {Box} box
 */
function boxFigures(model, box) {
  const { sides, boxes, comparison, profile } = model;
  const figures = [totalFigure(model, [box])];
  if (!profile.isMethod[box.method]) return figures;

  if (!boxes.inverted) {
    const pair = sides.map((side) =>
      side.measure(box.nodes, "through", (row, node) => side.owners[row] === node),
    );
    const values = pair.map(({ value }) => value);
    figures.push({ heading: "Self", values, change: comparison?.judge(pair, "self") });
  } else if (box.depth === 1) {
    figures.push(methodFigure(model, "Self", "self", box.method));
  }
  const everywhere = methodFigure(model, "In all stacks", "total", box.method);
  if (everywhere.values.some((value, i) => value > figures[0].values[i])) figures.push(everywhere);
  return figures;
}

/**
 * @param {[color: string, label: string, weight: number][]} parts
 * @param {number} whole
 */
function mixLine(parts, whole) {
  const present = parts.filter((part) => part[2] > 0);
  const share = (/** @type {number} */ weight) =>
    weight < whole ? ` ${formatShare(weight, whole)}` : "";
  return make(
    "div",
    { className: "mix" },
    ...present.map(([color, label, weight]) => span("", swatch(color), label + share(weight))),
  );
}

/**
 * @param {Model} model
 * @param {Box} box
 * @param {Side} side
 * @param {number} whole
 */
function sourceLines({ boxes, profile: { frames, files }, sides }, box, side, whole) {
  const most = sides.length > 1 ? MAX_COMPARED_LINES : MAX_LINES;
  const places = boxes
    .split(box, side.weights, (frame) => {
      const file = frames.kind[frame] === UNRESOLVED ? "" : files[frames.file[frame]];
      return frames.line[frame] ? `${file || "line"}:${frames.line[frame]}` : file;
    })
    .filter(([place]) => place);
  const rows = places.slice(0, most).map(([place, weight]) => {
    const parts = [span("", place), span("", formatShare(weight, whole))];
    return withBar(make("div", { className: "source" }, ...parts), weight / whole);
  });
  if (places.length > most)
    rows.push(make("div", { className: "more" }, `and ${places.length - most} more`));
  return rows;
}

/**
 * The box's states, tiers and lines on one side, as shares of the box.
 * @param {Model} model
 * @param {Box} box
 * @param {Side} side
 */
function describeMix(model, box, side) {
  const { boxes, profile, threadStates } = model;
  const whole = boxes.weigh(box, side.weights);
  if (!whole) return [];
  const states = threadStates.length ? model.weighStates(box, side) : [];
  const kinds = box.parent
    ? boxes.split(box, side.weights, (frame) => profile.frames.kind[frame])
    : [];
  const parts = [
    mixLine(
      states.map((weight, i) => [
        stateColor(threadStates[i]),
        threadStates[i] || "no state",
        weight,
      ]),
      whole,
    ),
    mixLine(
      kinds
        .filter(([kind]) => kind > 0 && kind !== STATE_KIND)
        .map(([kind, weight]) => [kindColor(kind), KINDS[kind].label, weight]),
      whole,
    ),
    ...(box.parent ? sourceLines(model, box, side, whole) : []),
  ].filter((part) => part.hasChildNodes());
  const heading = side.run.name ? [make("h4", {}, side.run.name)] : [];
  return parts.length ? [make("section", {}, ...heading, ...parts)] : [];
}

/** @param {Model} model */
export function rootName({ state, focusCalls }) {
  return focusCalls ? `stacks with ${briefName(state.focus)}` : "all";
}

/** @param {Box[]} slivers */
export function stripName(slivers) {
  return `${formatCount(slivers.length)} narrow methods`;
}

/**
 * @param {Model} model
 * @param {Box} box
 */
function describeBox(model, box) {
  const { boxes, profile, sides, zoomed } = model;
  const { kind, file } = profile.frames;
  const figures = boxFigures(model, box);
  const parts = [
    make("h3", {}, box.parent ? nameElement(profile.names[box.method]) : rootName(model)),
    figureTable(model, figures),
  ];
  if (zoomed.parent && box.depth > zoomed.depth) {
    const wholes = sides.map((side) => boxes.weigh(zoomed, side.weights));
    const text = `${formatShares(figures[0].values, wholes)} of the zoom`;
    parts.push(make("div", { className: "of-zoom faint" }, text));
  }
  parts.push(
    make("div", { className: "mixes" }, ...sides.flatMap((side) => describeMix(model, box, side))),
  );
  if (box.parent && kind[boxes.tree.frame[box.nodes[0]]] === UNRESOLVED) {
    const lists = boxes.split(box, boxes.weights, (frame) => file[frame]);
    parts.push(describeCandidates(model, lists, MAX_LINES));
  }
  return parts;
}

/**
 * @param {Model} model
 * @param {Box[]} slivers
 */
function describeSlivers(model, slivers) {
  const { boxes, sides, profile, widthOf } = model;
  const totals = sides.map((side) => side.total);
  const widest = [...slivers].sort((a, b) => widthOf(b) - widthOf(a)).slice(0, MAX_LINES);
  const rows = widest.map((box) => {
    const values = sides.map((side) => boxes.weigh(box, side.weights));
    const parts = [nameElement(profile.names[box.method]), span("", formatShares(values, totals))];
    return make("div", { className: "source" }, ...parts);
  });
  return [
    make("h3", {}, stripName(slivers)),
    figureTable(model, [totalFigure(model, slivers)]),
    make("section", {}, make("h4", {}, "the widest"), ...rows),
  ];
}

/**
 * The boxes that a cell stands for.
 * @param {Cell} cell
 */
export function boxesOf({ box, slivers }) {
  return slivers ?? [box];
}

/**
 * @param {Model} model
 * @param {Cell} cell
 */
export function describeCell(model, cell) {
  const boxes = boxesOf(cell);
  const parts = boxes.length > 1 ? describeSlivers(model, boxes) : describeBox(model, cell.box);
  const caveat = model.selection?.caveat;
  return caveat ? [...parts, make("div", { className: "caveat" }, caveat)] : parts;
}
