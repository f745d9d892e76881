/** The line that says how much is shown, with a chip to undo each thing that narrows it. */

import { KINDS } from "./colors.js";
import { element, make, refill, span } from "./dom.js";
import { groupFilters, withoutKey } from "./labels.js";
import { briefName } from "./names.js";
import { formatShare, formatValue } from "./numbers.js";
import { chooseRequests } from "./selection.js";
import { MILLISECOND, formatSpan, parseSpan } from "./spans.js";
import { formatState, resetState, toggled } from "./state.js";
import { listThreads } from "./threads.js";
import { formatSteps } from "./timeline.js";

/** @import { App } from "./main.js" */
/** @import { Model } from "./model.js" */
/** @import { State } from "./state.js" */

/** @typedef {[label: string, value: string, undo: Partial<State>]} Chip */

/**
 * What was chosen in the pane.
 * @param {Model} model
 */
function historyChips(model) {
  const { state, profile } = model;
  const time = profile.history && parseSpan(state.span);
  const choice = chooseRequests(model);
  /** @type {Chip[]} */
  const chips = time ? [["span", formatSpan(time), { span: "" }]] : [];
  if (state.track.length) {
    const { list, byKey } = listThreads(model);
    const names = state.track.map((key) => list[byKey.get(key) ?? -1]?.name ?? key);
    const text = names.length > 2 ? `${names.length} chosen` : names.join(", ");
    chips.push([names.length > 1 ? "tracks" : "track", text, { track: [] }]);
  }
  if (!choice) return chips;
  const undo = { request: "", slower: "", rest: false };
  if (choice.limit === null) chips.push(["request", state.request, undo]);
  else chips.push(["requests over", `${choice.limit / MILLISECOND} ms`, undo]);
  if (state.rest) chips.push(["against", "all other requests", { rest: false }]);
  return chips;
}

/** @param {Model} model */
function narrowings(model) {
  const { state, profile, steps } = model;
  /** @type {Chip[]} */
  const chips = [];
  if (steps)
    chips.push([profile.diff ? "time after" : "time", formatSteps(model, steps), { time: "" }]);
  chips.push(...historyChips(model));
  for (const [key, values] of groupFilters(state.label)) {
    chips.push([
      key,
      values.size > 2
        ? `${values.size} chosen`
        : [...values].map((value) => value || "(none)").join(", "),
      { label: withoutKey(state.label, key) },
    ]);
  }
  for (const name of state.drop)
    chips.push(["without", briefName(name), { drop: toggled(state.drop, name) }]);
  for (const name of state.hide)
    chips.push(["hidden", briefName(name), { hide: toggled(state.hide, name) }]);
  for (const { id, label } of KINDS) {
    if (state.hideKind.includes(id))
      chips.push(["hidden", `${label} frames`, { hideKind: toggled(state.hideKind, id) }]);
  }
  if (state.view === "table") return chips;
  if (state.focus)
    chips.push([
      state.inverted ? "callers of" : "calls of",
      briefName(state.focus),
      { focus: "", inverted: false, zoom: "" },
    ]);
  else if (state.inverted) chips.push(["graph", "inverted", { inverted: false, zoom: "" }]);
  const { box, isShort } = model.zoom;
  const zoomed = box.parent ? briefName(profile.names[box.method]) : "all";
  if (box.parent || isShort)
    chips.push([isShort ? "zoom has no samples here; showing" : "zoom", zoomed, { zoom: "" }]);
  return chips;
}

/** @param {Model} model */
function describeAmount({ sides, wholeSides, event, comparison, selection }) {
  const amounts = sides.map(({ total, run }, i) => {
    const whole = wholeSides[selection ? 0 : i].total;
    const share = total < whole ? formatShare(total, whole) : "";
    const amount = formatValue(total, event);
    const value = selection?.judgements[i].qualify(amount) ?? amount;
    if (!run.name) return share ? `${value}, ${share} of the profile` : value;
    return `${value}${share && ` (${share})`} ${run.name}`;
  });
  return amounts.join(", ") + (sides.length > 1 && !comparison ? ": nothing to compare" : "");
}

/** @param {App} app */
export function renderSummary(app) {
  const chips = narrowings(app.model).map(([label, value, undo]) =>
    make(
      "button",
      { className: "chip", title: "Remove", onclick: () => app.update(undo) },
      span("faint", label),
      span("name", value),
      "×",
    ),
  );
  const reset = make(
    "button",
    { className: "link", id: "reset", title: "Key: R", onclick: () => app.reset() },
    "Reset",
  );
  const { state, initial, model } = app;
  const canReset = formatState(state, initial) !== formatState(resetState(state, initial), initial);
  const timeline = app.profile.diff ? "the timeline of the newer profile" : "the timeline";
  const hint = span("timeline-hint faint", `Drag over ${timeline} to see only those seconds`);
  element("amount").textContent = describeAmount(model);
  element("caveat").textContent = model.selection?.caveat ?? "";
  refill(element("chips"), canReset ? [...chips, reset] : model.hasTimeline ? [hint] : []);
}

/**
 * @param {Model} model
 * @returns {[title: string, advice: string] | null} Why there is nothing to see, if so.
 */
function findEmptiness(model) {
  const { sides, wholeSides, event, state } = model;
  if (wholeSides.every((side) => !side.total))
    return [
      `This profile has no ${event.name.replace("samples", "")} samples`,
      "The target may have been idle. Profile for longer, or see where it waits with -e wall.",
    ];
  if (state.request && chooseRequests(model)?.isChosen.includes(1) === false)
    return [
      "This profile has no such request",
      "It may lie outside the run, or have been too short for a sample. Press Reset.",
    ];
  if (sides.every((side) => !side.total) || (state.view !== "table" && !model.boxes.root.weight))
    return [
      "Nothing is left to show",
      "No sample passes every filter. Remove one above, or press Reset.",
    ];
  if (state.view !== "table" && !model.widthOf(model.boxes.root))
    return [
      `Only the profile ${state.widths === "after" ? "before" : "after"} has samples here`,
      "To draw them, choose “Widths: both profiles”. The table has them too.",
    ];
  return null;
}

/**
 * Returns whether there is nothing to see.
 * @param {Model} model
 */
export function renderEmptiness(model) {
  const [title = "", advice = ""] = findEmptiness(model) ?? [];
  element("empty").hidden = !title;
  element("empty-title").textContent = title;
  element("empty-advice").textContent = advice;
  return Boolean(title);
}
