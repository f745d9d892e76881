/** The threads that the label sets name. Each has a track, and the state names it by its key. */

import { labelValue } from "./labels.js";

/** @import { Model } from "./model.js" */

/** @typedef {{key: string, name: string, id: string}} Thread */

/** @param {[string, string][]} labelSet */
export function namesThread(labelSet) {
  return labelSet.some(([key]) => key === "thread" || key === "tid" || key === "vtid");
}

/**
 * A thread is told by its id, since names repeat and change; without one, by its name.
 * @param {Model} model
 */
export function listThreads(model) {
  return model.remember("threads", [], () => {
    /** @type {Thread[]} */
    const list = [];
    /** @type {Map<string, number>} */
    const byKey = new Map();
    const ofSet = Int32Array.from(model.profile.labelSets, (set) => {
      const [pid, tid, vtid, name] = ["pid", "tid", "vtid", "thread"].map((key) =>
        labelValue(set, key),
      );
      const id = vtid ? `vtid=${vtid}` : tid && `tid=${tid}`;
      const key = `${pid}.${vtid ? `v${vtid}` : tid || `_${name}`}`;
      const index = byKey.get(key) ?? list.push({ key, name: name || id || "(no thread)", id }) - 1;
      byKey.set(key, index);
      return index;
    });
    return { list, byKey, ofSet };
  });
}
