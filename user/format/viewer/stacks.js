/**
 * The tree of stacks, as flat arrays in preorder: node 0 is the root, and the descendants of node
 * n are those from n + 1 up to end[n]. So every question is one loop, however deep the stacks.
 * Siblings may share a method, since lines and tiers tell frames apart; boxes.js merges them.
 */

/** @typedef {Record<"parent" | "end" | "frame" | "method", Int32Array>} Tree */
/** @typedef {Record<"self" | "total", Float64Array>} Weights By node, or by method. */

/**
 * @param {Int32Array} parent
 * @param {Int32Array} frame
 * @param {Int32Array} methodOfFrame
 * @returns {Tree}
 */
function completeTree(parent, frame, methodOfFrame) {
  const end = new Int32Array(parent.length);
  const method = new Int32Array(parent.length);
  for (let node = parent.length - 1; node > 0; node--) {
    method[node] = methodOfFrame[frame[node]];
    if (end[node] === 0) end[node] = node + 1;
    if (end[parent[node]] === 0) end[parent[node]] = end[node];
  }
  end[0] = parent.length;
  return { parent, end, frame, method };
}

/**
 * @param {Int32Array} climbs Levels from the previous node up to this one's parent. Overwritten.
 * @param {Int32Array} frame
 * @param {Int32Array} methodOfFrame
 */
export function treeFromClimbs(climbs, frame, methodOfFrame) {
  const parent = climbs;
  for (let node = 1; node < parent.length; node++) {
    let ancestor = node - 1;
    for (let left = climbs[node]; left > 0; left--) ancestor = parent[ancestor];
    parent[node] = ancestor;
  }
  return completeTree(parent, frame, methodOfFrame);
}

/**
 * Leaves out the marked nodes. What they called and what they weighed go to their callers.
 * @param {Tree} tree
 * @param {Uint8Array} removed
 * @param {Int32Array} methodOfFrame
 * @returns {{tree: Tree, newNode: Int32Array}}
 */
export function pruneTree(tree, removed, methodOfFrame) {
  const newNode = new Int32Array(removed.length);
  const parent = new Int32Array(removed.length);
  const frame = new Int32Array(removed.length);
  let count = 1;
  for (let node = 1; node < removed.length; node++) {
    const caller = newNode[tree.parent[node]];
    if (removed[node]) {
      newNode[node] = caller;
    } else {
      parent[count] = caller;
      frame[count] = tree.frame[node];
      newNode[node] = count++;
    }
  }
  return { tree: completeTree(parent.subarray(0, count), frame.subarray(0, count), methodOfFrame), newNode };
}

/**
 * The outermost nodes of the chosen methods. No stack passes through two of them.
 * @param {Tree} tree
 * @param {Uint8Array} chosen By method.
 */
export function outermostNodes({ method, end }, chosen) {
  const nodes = [];
  for (let node = 1; node < method.length; node++) {
    if (!chosen[method[node]]) continue;
    nodes.push(node);
    node = end[node] - 1;
  }
  return nodes;
}

/**
 * Marks the stacks that pass through any of the nodes.
 * @param {Tree} tree
 * @param {number[]} nodes
 */
export function stacksThrough({ end }, nodes) {
  const marked = new Uint8Array(end.length);
  for (const node of nodes) marked.fill(1, node, end[node]);
  return marked;
}

/**
 * @param {Tree} tree
 * @param {Float64Array} self
 * @returns {Weights}
 */
export function withTotals({ parent }, self) {
  const total = self.slice();
  for (let node = parent.length - 1; node > 0; node--) total[parent[node]] += total[node];
  return { self, total };
}

/**
 * @param {Float64Array} values
 * @param {number[]} indexes
 */
export function sumAt(values, indexes) {
  let sum = 0;
  for (let i = 0; i < indexes.length; i++) sum += values[indexes[i]];
  return sum;
}
