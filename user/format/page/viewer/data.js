/** Reads the profile that data.c put in the page. docs/flame-graph.md describes the format. */

import { NumberReader, inflateElement } from "./blocks.js";
import { STATE_KIND } from "./colors.js";
import { ROLE } from "./roles.js";
import { treeFromClimbs } from "./stacks.js";

/** @import { Tree } from "./stacks.js" */

/**
 * @typedef {object} ProfileEvent
 * @property {string} name
 * @property {string} unit Of the values: "samples", "nanoseconds", "bytes"...
 */

/**
 * @typedef {object} Recording
 * @property {string} target
 * @property {string} jvm
 * @property {number} start Unix seconds; 0 if unknown.
 * @property {number} duration Seconds.
 * @property {number} bucket Seconds.
 * @property {number[]} periods By event, in nanoseconds; 0 unless its values are samples of a clock.
 * @property {Record<"lost" | "approximate" | "compiled" | "exact", number>} quality
 */

/**
 * @typedef {object} Description
 * @property {number} version
 * @property {string} title
 * @property {Recording} [base]
 * @property {boolean} diff
 * @property {number} firstEvent
 * @property {ProfileEvent[]} events
 * @property {string[]} names Sorted, so a method's index is also its rank. 0 is the root.
 * @property {string[]} files For a [self or inlined] frame, its candidates.
 * @property {[string, string][][]} labelSets
 * @property {import("./annotation.js").Annotations} annotations
 * @property {import("./findings.js").Finding[]} findings
 * @property {import("./history.js").HistoryFacts} [historyFacts]
 */

/** @typedef {Record<"method" | "kind" | "role" | "file" | "line", Int32Array>} Frames */
/** @typedef {Record<"node" | "labels" | "event" | "bucket", Int32Array>} EntryKeys */
/** @typedef {EntryKeys & Record<"value" | "count", Float64Array>} Entries */
/** @typedef {Recording & {name: "" | "before" | "after" | "rest" | "chosen", entries: Entries}} Run */

/**
 * @typedef {object} Tables
 * @property {Frames} frames
 * @property {Tree} tree Of both runs.
 * @property {Entries} entries
 * @property {Run[]} runs The profile, after its base if it has one.
 * @property {Uint8Array} isMethod By name. A state or a class is none, unless a stack starts with it.
 * @property {import("./history.js").History} [history] It is read after the first view is drawn.
 */

/** @typedef {Description & Recording & Tables} Profile */

const DATA_VERSION = 3;

/** @param {NumberReader} reader */
function readFrames(reader) {
  const column = reader.table().indexes;
  const [method, kind, role, file, line] = Array.from({ length: 5 }, column);
  role.forEach((value, frame) => {
    if (value === ROLE.state) kind[frame] = STATE_KIND;
  });
  return { method, kind, role, file, line };
}

/** @param {NumberReader} reader */
function readEntries(reader) {
  const column = reader.table().indexes;
  const node = column();
  for (let i = 1; i < node.length; i++) node[i] += node[i - 1];
  const keys = { node, labels: column(), event: column(), bucket: column() };
  const amounts = () => reader.fill(new Float64Array(node.length));
  return { ...keys, value: amounts(), count: amounts() };
}

/** @returns {Promise<Profile>} */
export async function loadProfile() {
  /** @type {[Description & Recording, ArrayBuffer]} */
  const [description, numbers] = await Promise.all([
    inflateElement("description").json(),
    inflateElement("numbers").arrayBuffer(),
  ]);
  if (description.version !== DATA_VERSION) throw new Error("unknown data version");

  const reader = new NumberReader(new Uint8Array(numbers));
  const frames = readFrames(reader);
  const column = reader.table().indexes;
  const tree = treeFromClimbs(column(), column(), frames.method);
  const entries = readEntries(reader);
  const { base } = description;
  /** @type {Run[]} */
  const runs = [{ ...description, name: base ? "after" : "", entries }];
  if (base) runs.unshift({ ...base, name: "before", entries: readEntries(reader) });

  const isMethod = new Uint8Array(description.names.length);
  for (let frame = 1; frame < frames.role.length; frame++)
    isMethod[frames.method[frame]] |= Number(frames.role[frame] < ROLE.state);
  for (let node = 1; node < tree.end.length; node = tree.end[node]) isMethod[tree.method[node]] = 1;
  return { ...description, frames, tree, entries, runs, isMethod };
}
