/** Draws the rows of the graph that are in sight. */

import { boxesOf, rootName, stripName, totalFigure } from "./card.js";
import { KINDS, changeColor, kindColor, packageColor, rootColor, stateColor } from "./colors.js";
import { snap, themeValue } from "./dom.js";
import { ROW_HEIGHT } from "./layout.js";
import { fitName, packageOf } from "./names.js";
import { formatValue, fractionOf } from "./numbers.js";
import { findMatches, matchedWidths } from "./search.js";

/** @import { Box } from "./boxes.js" */
/** @import { Cell } from "./layout.js" */
/** @import { Model } from "./model.js" */

const NARROWEST_LABEL = 26;
const kindSums = new Float64Array(KINDS.length);

/**
 * A method may have run in several tiers; the heaviest colours its box.
 * @param {Pick<Model, "boxes" | "profile">} model
 * @param {Box} box
 */
function mainKind({ boxes, profile }, box) {
  const values = boxes.valuesFor(box, boxes.weights);
  let heaviest = 0;
  kindSums.fill(0);
  for (let i = 0; i < box.nodes.length; i++) {
    const kind = profile.frames.kind[boxes.tree.frame[box.nodes[i]]];
    kindSums[kind] += values[box.sources[i]];
    if (kindSums[kind] > kindSums[heaviest]) heaviest = kind;
  }
  return heaviest;
}

/**
 * What the colours stand for at present.
 * @param {Model} model
 */
export function colorScheme({ comparison, state, threadStates }) {
  if (comparison) return "change";
  return state.color === "package" || (state.color === "state" && threadStates.length)
    ? state.color
    : "kind";
}

/** @typedef {[color: string, fraction: number][]} Stripes Those of a cell, left to right. */

/**
 * @param {Model} model
 * @param {Cell} cell
 * @returns {Stripes}
 */
function changeStripes(model, cell) {
  const { values, change } = totalFigure(model, boxesOf(cell));
  const [before, after] = values.map((value, i) => fractionOf(value, model.sides[i].total));
  return [[change?.verdict === "changed" ? changeColor(before, after) : changeColor(1, 1), 1]];
}

/**
 * @param {Model} model
 * @param {Cell} cell
 * @returns {Stripes}
 */
function stateStripes(model, cell) {
  const sums = model.threadStates.map(() => 0);
  for (const side of model.sides) {
    for (const box of boxesOf(cell))
      model.weighStates(box, side).forEach((value, i) => (sums[i] += value));
  }
  const whole = sums.reduce((a, b) => a + b);
  return sums.map((sum, i) => [stateColor(model.threadStates[i]), sum / whole]);
}

/**
 * @param {Model} model
 * @returns {(cell: Cell) => Stripes}
 */
function colorer(model) {
  const { boxes, profile } = model;
  const { theme } = document.documentElement.dataset;
  const scheme = colorScheme(model);
  if (scheme === "package")
    return ({ box }) => [[packageColor(packageOf(profile.names[box.method])), 1]];
  if (scheme !== "kind") {
    /** @type {WeakMap<Box | Cell, Stripes>} */
    const measured = model.remember("stripes", [theme, scheme, boxes], () => new WeakMap());
    const measure = scheme === "change" ? changeStripes : stateStripes;
    return (cell) => {
      const key = cell.slivers ? cell : cell.box;
      const stripes = measured.get(key) ?? measure(model, cell);
      measured.set(key, stripes);
      return stripes;
    };
  }
  /** @type {Map<number, Stripes>} */
  const known = model.remember("colors", [theme], () => new Map());
  return ({ box }) => {
    const kind = mainKind({ boxes, profile }, box);
    const key = box.method * KINDS.length + kind;
    const stripes = known.get(key) ?? [[kindColor(kind, profile.names[box.method]), 1]];
    known.set(key, stripes);
    return stripes;
  };
}

export class Painter {
  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Model} model
   */
  constructor(context, model) {
    this.context = context;
    this.model = model;
    this.zoomDepth = model.zoomed.depth;
    this.matches = findMatches(model);
    if (!this.matches?.nodes.length) this.matches = null;
    this.stripesOf = colorer(model);
    this.colors = {
      text: themeValue("--box-text"),
      match: themeValue("--match"),
      root: rootColor(),
    };
    context.font = `12px ${themeValue("--font")}`;
    context.textBaseline = "middle";
  }

  /**
   * Whether a match hides in or beyond a run of slivers, with none nearer the root to stand for it.
   * @param {Box[]} slivers
   */
  hidesMatch(slivers) {
    const { matches, model } = this;
    if (!matches) return false;
    if (slivers.some((box) => matches.methods[box.method])) return true;
    for (let box = slivers[0].parent; box; box = box.parent)
      if (matches.methods[box.method]) return false;
    const { boxes } = model;
    const matched = matchedWidths(model, matches.stacks);
    return slivers.some((box) => boxes.weigh(box, matched) > 0);
  }

  /**
   * Matches go last, since the narrowest are widened over their neighbours.
   * @param {Cell[]} row
   * @param {number} y
   */
  paintRow(row, y) {
    const matching = [];
    for (const cell of row) {
      if (cell.slivers ? this.hidesMatch(cell.slivers) : this.matches?.methods[cell.box.method])
        matching.push(cell);
      else this.paintCell(cell, y, false);
    }
    for (const cell of matching) this.paintCell(cell, y, true);
  }

  /**
   * @param {Cell} cell
   * @param {number} y
   * @param {boolean} isMatch
   */
  paintCell(cell, y, isMatch) {
    const { context, matches } = this;
    const { box, slivers } = cell;
    if (cell.width < 0.5 && !isMatch) return;
    const x = snap(cell.x);
    const gap = cell.width > 3 ? 1 : 0.5;
    const width = Math.max(snap(cell.x + cell.width - gap) - x, isMatch ? 2 : snap(0.5));
    const faded = box.depth < this.zoomDepth || matches || slivers;

    context.globalAlpha = faded && !isMatch ? 0.6 : 1;
    let left = x;
    // No one kind or package is true of a wide strip.
    const isMixed = !box.parent || (slivers && width >= NARROWEST_LABEL);
    const plain = isMatch ? this.colors.match : isMixed ? this.colors.root : "";
    for (const [color, fraction] of plain
      ? [/** @type {const} */ ([plain, 1])]
      : this.stripesOf(cell)) {
      context.fillStyle = color;
      context.fillRect(left, y, width * fraction, snap(ROW_HEIGHT - 1));
      left += width * fraction;
    }
    if (width < NARROWEST_LABEL) return;

    context.globalAlpha = faded && !isMatch ? 0.75 : 1;
    context.fillStyle = this.colors.text;
    const label = slivers ? stripName(slivers) : this.labelOf(box);
    const [text, packageName] = fitName(context, label, width - 7);
    context.fillText(text, x + 4, y + ROW_HEIGHT / 2);
    if (!packageName) return;
    context.globalAlpha *= 0.55;
    context.fillText(
      packageName,
      x + 4 + context.measureText(`${text}  `).width,
      y + ROW_HEIGHT / 2,
    );
  }

  /** @param {Box} box */
  labelOf(box) {
    if (box.parent) return this.model.profile.names[box.method];
    const { boxes, sides, event, selection } = this.model;
    const values = sides.map(({ weights, run }, i) => {
      const amount = formatValue(boxes.weigh(box, weights), event);
      return `${selection?.judgements[i].qualify(amount) ?? amount} ${run.name}`.trim();
    });
    return `${rootName(this.model)} · ${values.join(", ")}`;
  }
}
