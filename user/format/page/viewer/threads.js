/** The threads that the label sets name. Each has a track, and the state names it by its key. */

import { labelValue } from "./labels.js";

/** @import { Model } from "./model.js" */

/** @typedef {{key: string, name: string, id: string, process: string}} Thread */

/** @param {[string, string][]} labelSet */
export function namesThread(labelSet) {
  return labelSet.some(([key]) => key === "thread" || key === "tid" || key === "vtid");
}

/**
 * A thread is told by its id, since names repeat and change; without one, by its name. It is shown
 * by the last name that it had.
 * @param {Model} model
 */
export function listThreads(model) {
  const { labelSets, history } = model.profile;
  return model.remember("threads", [history], () => {
    /** @type {Thread[]} */
    const list = [];
    /** @type {Map<string, number>} */
    const byKey = new Map();
    const names = labelSets.map((set) => labelValue(set, "thread"));
    const [hasPids, hasHosts] = ["pid", "host"].map(
      (key) => new Set(labelSets.map((set) => labelValue(set, key))).size > 1,
    );
    const hasProcesses = hasPids || hasHosts;
    const ofSet = Int32Array.from(labelSets, (set, i) => {
      const [tid, vtid] = ["tid", "vtid"].map((key) => labelValue(set, key));
      const pid = labelValue(set, "pid") + (hasHosts ? `@${labelValue(set, "host")}` : "");
      const id = vtid ? `vtid=${vtid}` : tid && `tid=${tid}`;
      const key = `${pid}.${vtid ? `v${vtid}` : tid || `_${names[i]}`}`;
      const name = names[i] || id || "(no thread)";
      const process = hasProcesses && pid ? `${labelValue(set, "process")} pid=${pid}`.trim() : "";
      const index = byKey.get(key) ?? list.push({ key, name, id, process }) - 1;
      byKey.set(key, index);
      return index;
    });
    history?.moments.labels.forEach((set) => {
      if (names[set]) list[ofSet[set]].name = names[set];
    });
    return { list, byKey, ofSet };
  });
}
