/**
 * One profile under the reader's filters. Every figure on the page is a sum over the rows of a side,
 * so none depends on the zoom, the widths or the direction of the graph.
 */

import { KINDS } from "./colors.js";
import { weighMethods } from "./methods.js";
import { findOwner } from "./roles.js";
import { withTotals } from "./stacks.js";
import { MIN_SLICES, Sums } from "./sums.js";

/** @import { Profile, Run } from "./data.js" */
/** @import { Tree, Weights } from "./stacks.js" */

/**
 * @typedef {object} Filter
 * @property {number} event
 * @property {Uint8Array} [labelSets] Those that pass.
 * @property {[number, number] | null} [buckets]
 * @property {Uint8Array | null} [dropped] By node.
 * @property {Run[]} [runs] What to sum, in place of the profile's own.
 */

/** @typedef {"top" | "through"} Span The stacks that end at a node, or all those that have it. */
/** @typedef {(row: number, node: number) => unknown} RowVisitor */

const MAX_SLICES = 16;

/**
 * Makes a getter's value a plain property, so that it is worked out once.
 * @template Value
 * @param {object} owner
 * @param {string} name
 * @param {Value} value
 */
export function keep(owner, name, value) {
  Object.defineProperty(owner, name, { value });
  return value;
}

export class Side {
  /**
   * @param {Profile} profile
   * @param {Run} run
   * @param {Tree} tree With frames hidden.
   * @param {Filter} filter
   * @param {Side} [stale] Gives up its arrays: fresh memory costs more than the sums do.
   */
  constructor(profile, run, tree, { event, labelSets, buckets, dropped }, stale) {
    const { entries } = run;
    const [from, to] = buckets ?? [0, Infinity];
    const rows = new Int32Array(entries.node.length);
    const leaves = new Int32Array(rows.length);
    let length = 0;
    let total = 0;
    let count = 0;
    for (let i = 0; i < rows.length; i++) {
      const node = entries.node[i];
      if (entries.event[i] !== event || entries.bucket[i] < from || entries.bucket[i] >= to)
        continue;
      if ((labelSets && !labelSets[entries.labels[i]]) || dropped?.[node]) continue;
      rows[length] = i;
      leaves[length++] = tree.method[node] ? node : tree.parent[node];
      total += entries.value[i];
      count += entries.count[i];
    }
    this.profile = profile;
    this.run = run;
    this.tree = tree;
    /** The entries that pass. A row is an index into this. */
    this.entryOf = rows.subarray(0, length);
    /** By row: the last node that is shown of its stack. */
    this.leaves = leaves.subarray(0, length);
    /** What 100% is. */
    this.total = total;
    this.count = count;
    /** @type {Weights | undefined} */
    this.memory = stale?.memory;
  }

  /** @param {number} row */
  value(row) {
    return this.run.entries.value[this.entryOf[row]];
  }

  /** @param {number} row */
  labelSet(row) {
    return this.run.entries.labels[this.entryOf[row]];
  }

  /** @returns {Weights} By node. */
  get weights() {
    const { tree, leaves, entryOf } = this;
    const { value } = this.run.entries;
    const self = this.memory?.self.fill(0) ?? new Float64Array(tree.parent.length);
    for (let row = 0; row < leaves.length; row++) self[leaves[row]] += value[entryOf[row]];
    this.memory = withTotals(tree, self, this.memory?.total);
    return keep(this, "weights", this.memory);
  }

  /** @returns {Int32Array} By row: the node whose self value it is. */
  get owners() {
    const { tree, profile } = this;
    const owners = this.leaves.map((leaf) => findOwner(tree, profile.frames.role, leaf));
    return keep(this, "owners", owners);
  }

  /** @returns {Weights} By method. */
  get methods() {
    const { tree, owners } = this;
    const self = new Float64Array(this.profile.names.length);
    owners.forEach((owner, row) => (self[tree.method[owner]] += this.value(row)));
    return keep(this, "methods", { self, total: weighMethods(tree, this.weights, self.length) });
  }

  /** @returns {Float64Array} By kind: the stacks that end in such a frame. */
  get kinds() {
    const { tree, leaves, profile } = this;
    const sums = new Float64Array(KINDS.length);
    for (let row = 0; row < leaves.length; row++) {
      if (leaves[row]) sums[profile.frames.kind[tree.frame[leaves[row]]]] += this.value(row);
    }
    return keep(this, "kinds", sums);
  }

  /** @returns {Float64Array} */
  get labelSets() {
    const sums = new Float64Array(this.profile.labelSets.length);
    for (let row = 0; row < this.leaves.length; row++) sums[this.labelSet(row)] += this.value(row);
    return keep(this, "labelSets", sums);
  }

  /** @returns {Record<"rows" | "first", Int32Array>} The rows by leaf, and each node's first. */
  get index() {
    const { leaves } = this;
    const first = new Int32Array(this.tree.parent.length + 1);
    const rows = new Int32Array(leaves.length);
    for (let row = 0; row < leaves.length; row++) first[leaves[row]]++;
    for (let node = 1; node < first.length; node++) first[node] += first[node - 1];
    for (let row = leaves.length - 1; row >= 0; row--) rows[--first[leaves[row]]] = row;
    return keep(this, "index", { rows, first });
  }

  /** @returns {{of: Int32Array, totals: Float64Array}} Equal spans of time; none if too few. */
  get slices() {
    const buckets = this.entryOf.map((entry) => this.run.entries.bucket[entry]);
    const first = buckets.reduce((a, b) => Math.min(a, b), Infinity);
    const span = buckets.reduce((a, b) => Math.max(a, b), -Infinity) - first + 1;
    const totals = new Float64Array(span < MIN_SLICES ? 0 : Math.min(span, MAX_SLICES));
    const of = buckets.map((bucket) => Math.floor(((bucket - first) * totals.length) / span));
    if (totals.length) of.forEach((slice, row) => (totals[slice] += this.value(row)));
    return keep(this, "slices", { of, totals });
  }

  /**
   * @param {number[]} nodes
   * @param {Span} span
   * @param {RowVisitor} visit
   */
  forEachRow(nodes, span, visit) {
    const { rows, first } = this.index;
    for (const node of nodes) {
      const end = first[span === "top" ? node + 1 : this.tree.end[node]];
      for (let i = first[node]; i < end; i++) visit(rows[i], node);
    }
  }

  /**
   * @param {number[]} nodes No stack has two of them in its span.
   * @param {Span} span
   * @param {RowVisitor} [isCounted]
   */
  measure(nodes, span, isCounted) {
    const sums = new Sums(this, 1);
    this.forEachRow(nodes, span, (row, node) => {
      if (!isCounted || isCounted(row, node)) sums.add(0, row);
    });
    return sums.measure(0);
  }
}
