/** Everything that the reader has chosen. It lives in the URL's fragment, so a link shares it. */

/** @import { Profile } from "./data.js" */

/**
 * @typedef {object} State
 * @property {string} event
 * @property {string} view "graph" or "table".
 * @property {boolean} inverted
 * @property {boolean} icicle
 * @property {boolean} heavy Heaviest boxes first, rather than by name.
 * @property {string} color "kind", "package" or "state".
 * @property {string} widths Of a differential graph: "both", "after" or "before".
 * @property {string} search
 * @property {string} zoom See zoom.js.
 * @property {string} focus A method whose calls are merged into one root.
 * @property {string} time "FROM-TO" in seconds.
 * @property {string} pane "heat", "threads", "requests", or "" for none.
 * @property {string} sight The time that the heat map and the threads are zoomed to, as `time`.
 * @property {string} span As `time`, but of any length, and so summed from moments.
 * @property {string[]} track Threads; see threads.js.
 * @property {string} order Of the threads: "busiest", "sight" for the busiest there, or "name".
 * @property {boolean} asleep Whether threads that sleep count towards the shades of the heat map.
 * @property {string} jvm The key of the JVM whose figures are shown.
 * @property {string} find Narrows the list of requests.
 * @property {string} request See requests.js.
 * @property {string} slower Chooses the requests that are longer, in milliseconds.
 * @property {boolean} rest Whether the chosen requests are compared with all others.
 * @property {string[]} hide Methods.
 * @property {string[]} hideKind
 * @property {string[]} drop Methods whose stacks are left out.
 * @property {string[]} label "KEY=VALUE".
 * @property {string} method The one chosen in the table.
 * @property {string} sort A column of the table, after "-" for the reverse order; or "causes".
 * @property {string} theme "light", "dark", or "" for the system's.
 */

/**
 * @param {Profile} profile
 * @returns {State}
 */
export function initialState(profile) {
  return {
    event: profile.events[profile.firstEvent]?.name ?? "",
    view: "graph",
    inverted: false,
    icicle: false,
    heavy: false,
    color: "kind",
    widths: "both",
    search: "",
    zoom: "",
    focus: "",
    time: "",
    pane: "",
    sight: "",
    span: "",
    track: [],
    order: "busiest",
    asleep: false,
    jvm: "",
    find: "",
    request: "",
    slower: "",
    rest: false,
    hide: [],
    hideKind: [],
    drop: [],
    label: [],
    method: "",
    sort: profile.diff ? "causes" : "self",
    theme: "",
  };
}

/**
 * @param {string} fragment
 * @param {State} initial
 * @returns {State}
 */
export function parseState(fragment, initial) {
  const parameters = new URLSearchParams(fragment.replace(/^#/, ""));
  const given = Object.entries(initial).filter(([key]) => parameters.has(key));
  const parsed = given.map(([key, value]) => {
    if (Array.isArray(value)) return [key, parameters.getAll(key)];
    return [key, typeof value === "boolean" ? parameters.get(key) === "1" : parameters.get(key)];
  });
  return { ...initial, ...Object.fromEntries(parsed) };
}

/**
 * @param {State} state
 * @param {Record<string, unknown>} initial
 */
export function formatState(state, initial) {
  const parameters = new URLSearchParams();
  for (const [key, value] of Object.entries(state)) {
    if (Array.isArray(value)) value.forEach((item) => parameters.append(key, item));
    else if (value !== initial[key])
      parameters.set(key, typeof value === "boolean" ? String(Number(value)) : value);
  }
  return `#${parameters}`;
}

/**
 * The first view of the same event, as a graph or a table, with the same pane and theme.
 * @param {State} state
 * @param {State} initial
 * @returns {State}
 */
export function resetState({ event, view, pane, theme }, initial) {
  return { ...initial, event, view, pane, theme };
}

/**
 * The list with the item added, or removed if it was there.
 * @param {string[]} list
 * @param {string} item
 */
export function toggled(list, item) {
  return list.includes(item) ? list.filter((other) => other !== item) : [...list, item];
}
