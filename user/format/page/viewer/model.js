/**
 * What the state selects from the profile, in three steps: the sides, which give every figure; the
 * boxes, which group their stacks; and the widths. Each is kept until one of its inputs changes.
 */

import { BoxTree } from "./boxes.js";
import { KINDS } from "./colors.js";
import { Comparison } from "./comparison.js";
import { STATE_LABEL, allowedLabelSets, labelValue, withoutKey } from "./labels.js";
import { fractionOf } from "./numbers.js";
import { selectMoments } from "./selection.js";
import { Side } from "./side.js";
import { methodsOfNodes, outermostNodes, stacksThrough, withHidden, withTotals } from "./stacks.js";
import { listThreads } from "./threads.js";
import { followZoom } from "./zoom.js";

/** @import { Box } from "./boxes.js" */
/** @import { Profile } from "./data.js" */
/** @import { Filter } from "./side.js" */
/** @import { Weights } from "./stacks.js" */
/** @import { State } from "./state.js" */

/** Another tool's label of that name may mean something else, and have any number of values. */
const MAX_STATES = 12;
const MAX_BUCKETS = 4096;

export class Model {
  /**
   * @param {Profile} profile
   * @param {State} state
   */
  constructor(profile, state) {
    const { entries, duration, bucket } = profile;
    const lastBucket = entries.bucket.reduce((a, b) => Math.max(a, b), 0);
    const steps = Math.min(Math.round(duration / bucket), MAX_BUCKETS);
    this.profile = profile;
    this.state = state;
    /** @type {Map<string, {inputs: unknown[], value: unknown}>} */
    this.cache = new Map();
    /** The steps of the timeline. What a run has past its last whole one counts towards that. */
    this.stepCount = steps && lastBucket <= steps ? steps : lastBucket + 1;
    this.seconds = this.stepCount === steps ? duration : this.stepCount * bucket;
    this.hasTimeline = lastBucket > 0 && this.stepCount > 1;
  }

  /**
   * @template Value
   * @param {string} name
   * @param {unknown[]} inputs
   * @param {(stale?: Value) => Value} compute
   * @returns {Value}
   */
  remember(name, inputs, compute) {
    let kept = this.cache.get(name);
    if (!kept?.inputs.every((input, i) => input === inputs[i])) {
      kept = { inputs, value: compute(/** @type {Value | undefined} */ (kept?.value)) };
      this.cache.set(name, kept);
    }
    return /** @type {Value} */ (kept.value);
  }

  get eventIndex() {
    return Math.max(
      0,
      this.profile.events.findIndex((event) => event.name === this.state.event),
    );
  }

  get event() {
    return this.profile.events[this.eventIndex] ?? { name: "", unit: "samples" };
  }

  /** @returns {[number, number] | null} The first step chosen, and the one after the last. */
  get steps() {
    const [from, to] = this.state.time
      .split("-")
      .map((seconds) =>
        Math.min(Math.round(Number(seconds) / this.profile.bucket), this.stepCount),
      );
    return from < to ? [from, to] : null;
  }

  /** @param {number} edge Between two steps. */
  secondsAt(edge) {
    return edge < this.stepCount ? edge * this.profile.bucket : this.seconds;
  }

  /** @param {string[]} names */
  markMethods(names) {
    const marked = new Uint8Array(this.profile.names.length);
    for (const name of names) marked[this.profile.names.indexOf(name, 1)] = 1;
    return marked;
  }

  /** The tree with frames hidden. */
  get tree() {
    const { tree, frames } = this.profile;
    const { hide, hideKind } = this.state;
    if (!hide.length && !hideKind.length) return tree;
    return this.remember("tree", [JSON.stringify([hide, hideKind])], () => {
      const hiddenMethods = this.markMethods(hide);
      const hiddenKinds = KINDS.map((kind) => hideKind.includes(kind.id));
      const shown = frames.method.map((id, frame) =>
        hiddenMethods[id] || hiddenKinds[frames.kind[frame]] ? 0 : id,
      );
      return withHidden(tree, methodsOfNodes(tree, shown));
    });
  }

  /** By label set: whether it passes the label filters. */
  get labelledSets() {
    const { label } = this.state;
    return this.remember("labelledSets", [JSON.stringify(label)], () =>
      allowedLabelSets(this.profile, label),
    );
  }

  /** @param {Uint8Array} labelSets Those that pass; the chosen threads' are left. */
  ofChosenThreads(labelSets) {
    if (!this.state.track.length) return labelSets;
    const { list, ofSet } = listThreads(this);
    const chosen = new Set(this.state.track);
    return labelSets.map((passes, id) => Number(passes && chosen.has(list[ofSet[id]].key)));
  }

  get allowedSets() {
    const { labelledSets } = this;
    return this.remember("allowedSets", [labelledSets, JSON.stringify(this.state.track)], () =>
      this.ofChosenThreads(labelledSets),
    );
  }

  /** By node: whether its stack is dropped. Null if none is. */
  get dropped() {
    const { tree } = this.profile;
    const { drop } = this.state;
    if (!drop.length) return null;
    return this.remember("dropped", [JSON.stringify(drop)], () =>
      stacksThrough(tree, outermostNodes(tree, this.markMethods(drop))),
    );
  }

  /** What is summed from the history; null while the figures are the entries' own. */
  get selection() {
    return selectMoments(this);
  }

  /** @returns {Filter} */
  get filter() {
    const { eventIndex, allowedSets, dropped, selection } = this;
    const inputs = [eventIndex, this.state.time, allowedSets, dropped, selection];
    return this.remember("filter", inputs, () => {
      const { steps } = this;
      return {
        event: eventIndex,
        labelSets: allowedSets,
        buckets: steps && [steps[0], steps[1] < this.stepCount ? steps[1] : Infinity],
        dropped,
        runs: selection?.runs,
      };
    });
  }

  /**
   * The timeline is the newer profile's, so a span of it leaves the base whole. The runs of a
   * selection are cut to it already.
   * @param {Filter} filter
   * @param {Side[]} [stale]
   */
  makeSides(filter, tree = this.tree, stale) {
    const { profile } = this;
    return (filter.runs ?? profile.runs).map((run, i) => {
      const buckets = run.entries === profile.entries ? filter.buckets : null;
      return new Side(profile, run, tree, { ...filter, buckets }, stale?.[i]);
    });
  }

  /** The profile, after its base if it has one. */
  get sides() {
    const { filter, tree } = this;
    return this.remember("sides", [filter, tree], (/** @type {Side[] | undefined} */ stale) =>
      this.makeSides(filter, tree, stale),
    );
  }

  /** The sides with all of the event's samples, and no frame hidden. */
  get wholeSides() {
    const { eventIndex, profile } = this;
    return this.remember("wholeSides", [eventIndex], () =>
      this.makeSides({ event: eventIndex }, profile.tree),
    );
  }

  /** The shares of the sides, added up: it has weight wherever one of them does. */
  get combined() {
    const { sides, tree } = this;
    if (sides.length === 1) return sides[0].weights;
    return this.remember("combined", [sides], (/** @type {Weights | undefined} */ stale) => {
      const self = stale?.self.fill(0) ?? new Float64Array(tree.parent.length);
      for (const side of sides)
        side.leaves.forEach((leaf, row) => (self[leaf] += side.value(row) / side.total));
      return withTotals(tree, self, stale?.total);
    });
  }

  /** @param {number[]} values By side. */
  combine(values) {
    return values.reduce((sum, value, i) => sum + fractionOf(value, this.sides[i].total), 0);
  }

  /** Null unless there is a base, and both sides have samples. */
  get comparison() {
    const { sides } = this;
    if (sides.length < 2 || sides.some((side) => !side.total)) return null;
    return this.remember("comparison", [sides], () => new Comparison(sides));
  }

  /**
   * Whether only one of the profiles has the method anywhere, whatever the filters.
   * @param {number} method
   */
  presenceOf(method) {
    if (!this.profile.diff || this.sides.every((side) => side.methods.total[method])) return "";
    const [before, after] = this.wholeSides.map((side) => side.methods.total[method]);
    return before && !after ? "gone" : after && !before ? "new" : "";
  }

  /** The outermost calls of the method that the graph is about; null if it is about all. */
  get focusCalls() {
    const { tree, state } = this;
    if (!state.focus || state.view === "table") return null;
    return this.remember("focusCalls", [tree, state.focus], () =>
      outermostNodes(tree, this.markMethods([state.focus])),
    );
  }

  get boxes() {
    const { tree, combined, focusCalls: calls, profile } = this;
    const { inverted } = this.state;
    return this.remember(
      "boxes",
      [this.sides, calls, inverted],
      () => new BoxTree(tree, combined, { inverted, calls, methodCount: profile.names.length }),
    );
  }

  /** The side that alone sets the widths, if one does. */
  get widthSide() {
    return this.sides.find(({ run }) => run.name && run.name === this.state.widths);
  }

  get widths() {
    return this.widthSide?.weights ?? this.combined;
  }

  /** @returns {(box: Box) => number} */
  get widthOf() {
    const { boxes, widthSide } = this;
    return widthSide ? (box) => boxes.weigh(box, widthSide.weights) : (box) => box.weight;
  }

  get zoom() {
    return this.remember("zoom", [this.boxes, this.widthSide, this.state.zoom], () =>
      followZoom(this),
    );
  }

  get zoomed() {
    return this.zoom.box;
  }

  /**
   * The values of a label that have samples under all the other filters, heaviest first.
   * @param {string} key
   * @returns {{totals: number[], values: Map<string, number[]>}} The numbers are by side.
   */
  weighLabel(key) {
    const { profile, filter } = this;
    return this.remember(`label ${key}`, [filter], () => {
      const labelSets = this.ofChosenThreads(
        allowedLabelSets(profile, withoutKey(this.state.label, key)),
      );
      const sides = this.makeSides({ ...filter, labelSets });
      /** @type {Map<string, number[]>} */
      const values = new Map();
      profile.labelSets.forEach((set, id) => {
        const sums = values.get(labelValue(set, key));
        const weights = sides.map((side, i) => side.labelSets[id] + (sums?.[i] ?? 0));
        if (weights.some(Boolean)) values.set(labelValue(set, key), weights);
      });
      const share = (/** @type {number[]} */ weights) =>
        weights.reduce((sum, weight, i) => sum + fractionOf(weight, sides[i].total), 0);
      return {
        totals: sides.map((side) => side.total),
        values: new Map([...values].sort((a, b) => share(b[1]) - share(a[1]))),
      };
    });
  }

  /** By node: a bit for each kind of frame that its stack has. */
  get kindsOnStack() {
    return this.remember("kindsOnStack", [], () => {
      const { parent, frame } = this.profile.tree;
      const { kind } = this.profile.frames;
      const kinds = new Uint16Array(parent.length);
      for (let node = 1; node < kinds.length; node++)
        kinds[node] = kinds[parent[node]] | (1 << kind[frame[node]]);
      return kinds;
    });
  }

  /** The label sets that the event has samples for. */
  get labelSets() {
    const { wholeSides, profile } = this;
    return this.remember("labelSets", [wholeSides], () =>
      profile.labelSets.filter((_, id) => wholeSides.some((side) => side.labelSets[id])),
    );
  }

  /** The thread states that the event tells apart. */
  get threadStates() {
    return this.remember("threadStates", [this.labelSets], () => {
      const states = [...new Set(this.labelSets.map((set) => labelValue(set, STATE_LABEL)))];
      return states.some(Boolean) && states.length <= MAX_STATES ? states.sort() : [];
    });
  }

  /** By label set: the index of its thread state. */
  get stateOfSet() {
    const { threadStates, profile } = this;
    return this.remember("stateOfSet", [threadStates], () =>
      profile.labelSets.map((set) => threadStates.indexOf(labelValue(set, STATE_LABEL))),
    );
  }

  /**
   * A box's value in each thread state.
   * @param {Box} box
   * @param {Side} side
   */
  weighStates(box, side) {
    const { stateOfSet } = this;
    const sums = this.threadStates.map(() => 0);
    side.forEachRow(box.sources, this.boxes.spanOf(box), (row) => {
      sums[stateOfSet[side.labelSet(row)]] += side.value(row);
    });
    return sums;
  }
}
