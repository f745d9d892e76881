/** What the user has chosen. It lives in the URL's query; the fragment belongs to the flame graph. */

import { floorToSecond, formatUtc, isRelative, parseTime } from "./times.js";

/** @import { Period } from "./times.js" */
/** @import { StoreState } from "./requests.js" */

/**
 * @typedef {object} Selection
 * @property {string} since A time as parseTime() takes it, or "" for the store's start.
 * @property {string} until Likewise, or "" to follow new windows.
 * @property {string[]} match "KEY=PATTERN".
 */

/**
 * @typedef {object} View
 * @property {boolean} showsProfile Otherwise it shows the services.
 * @property {string} event "" for the store's first.
 * @property {string} by The label that splits the chart of a profile; "" for the usual one.
 * @property {boolean} listsRequests Whether the graph of a long range gets its requests too.
 * @property {Selection[]} sides The chosen samples, and then any that they are compared with.
 */

/** What the parameters of each side start with, in the URL and in requests. */
export const SIDE_PREFIXES = ["", "base-"];

/**
 * @param {string} query
 * @returns {View}
 */
export function parseView(query) {
  const parameters = new URLSearchParams(query);
  const show = parameters.get("show");
  return {
    showsProfile: show === "profile" || show === "comparison",
    event: parameters.get("event") ?? "",
    by: parameters.get("by") ?? "",
    listsRequests: parameters.get("requests") === "1",
    sides: SIDE_PREFIXES.slice(0, show === "comparison" ? 2 : 1).map((prefix) => ({
      since: parameters.get(`${prefix}since`) ?? "",
      until: parameters.get(`${prefix}until`) ?? "",
      match: parameters.getAll(`${prefix}match`),
    })),
  };
}

/** @param {View} view */
export function formatView({ showsProfile, event, by, listsRequests, sides }) {
  const pairs = [
    ["show", showsProfile ? (sides.length > 1 ? "comparison" : "profile") : ""],
    ["event", event],
    ["by", by],
    ["requests", listsRequests ? "1" : ""],
    ...sides.flatMap(({ since, until, match }, i) =>
      [["since", since], ["until", until], ...match.map((text) => ["match", text])].map(
        ([key, value]) => [SIDE_PREFIXES[i] + key, value],
      ),
    ),
  ];
  const query = new URLSearchParams(pairs.filter(([, value]) => value)).toString();
  return query && `?${query.replaceAll("%3A", ":").replaceAll("%3D", "=")}`;
}

/**
 * @param {Selection} selection
 * @param {StoreState} store
 * @returns {Period}
 */
export function periodOf({ since, until }, store) {
  const now = floorToSecond(store.now);
  const afterStore = floorToSecond(store.until) + 1000;
  const first = since ? parseTime(since, now) : floorToSecond(store.since);
  const openEnd = isRelative(since) || first >= afterStore ? Math.max(now, afterStore) : afterStore;
  const last = until ? parseTime(until, now) : openEnd;
  if (Number.isNaN(first + last))
    throw new Error(
      `“${Number.isNaN(first) ? since : until}” is not a time. ` +
        "Write one such as 15m (ago), 14:30 or 2026-03-01 14:30.",
    );
  if (since && until && first >= last) throw new Error("The range must start before it ends.");
  // An open end gives way, so that a range outside the store is merely empty.
  if (first < last) return { since: first, until: last };
  return since ? { since: first, until: first + 1000 } : { since: 0, until: Math.max(last, 1) };
}

/** @param {Period} period */
export function fixedTimes({ since, until }) {
  return { since: formatUtc(since), until: formatUtc(until) };
}

/** @param {string} match */
export function keyOf(match) {
  return match.slice(0, match.indexOf("="));
}

/**
 * The match of just this value, whatever its characters mean in a pattern.
 * @param {string} key
 * @param {string} value
 */
export function exactMatch(key, value) {
  return `${key}=${value.replace(/[*?[\\]/g, "\\$&")}`;
}

/** @param {string} match */
export function valueOfMatch(match) {
  return match.slice(match.indexOf("=") + 1).replace(/\\(.)/g, "$1");
}

/**
 * The selection with these in place of its matches for the key.
 * @param {Selection} selection
 * @param {string} key
 * @param {string[]} matches
 * @returns {Selection}
 */
export function withMatches(selection, key, ...matches) {
  return { ...selection, match: [...selection.match.filter((m) => keyOf(m) !== key), ...matches] };
}

/**
 * The one match for a service that all sides of a profile have, or "".
 * @param {View} view
 */
export function serviceMatchOf({ showsProfile, sides }) {
  const lists = sides.map(({ match }) => match.filter((text) => keyOf(text) === "service"));
  const isShared = lists.every((list) => list.length === 1 && list[0] === lists[0][0]);
  return showsProfile && isShared ? lists[0][0] : "";
}

/**
 * The label whose values are the chart's series.
 * @param {View} view
 */
export function splitKeyOf(view) {
  if (!view.showsProfile) return "service";
  return view.by || (serviceMatchOf(view) ? "version" : "service");
}
