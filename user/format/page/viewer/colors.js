/** What colours mean. svg.c uses the same hues. */

/** @typedef {[hue: number, saturation: number, lighter: number]} Tint */

/** @type {{id: string, label: string, tint: Tint}[]} As flame_kind(), and then STATE_KIND. */
export const KINDS = [
  { id: "other", label: "Other", tint: [24, 62, 10] },
  { id: "interpreted", label: "Interpreted", tint: [258, 70, 8] },
  { id: "c1", label: "C1", tint: [80, 58, -4] },
  { id: "c2", label: "C2", tint: [135, 48, -4] },
  { id: "inlined", label: "Inlined", tint: [180, 50, -2] },
  { id: "jit", label: "JIT", tint: [115, 42, 0] },
  { id: "stub", label: "Stub", tint: [30, 28, 0] },
  { id: "jvm", label: "JVM", tint: [49, 80, -3] },
  { id: "native", label: "Native", tint: [5, 78, 4] },
  { id: "kernel", label: "Kernel", tint: [29, 92, -3] },
  { id: "class", label: "Class", tint: [212, 80, 4] },
  { id: "incomplete", label: "Incomplete", tint: [340, 30, 0] },
  { id: "thread", label: "Thread", tint: [215, 22, 8] },
  { id: "process", label: "Process", tint: [215, 22, 2] },
  { id: "unresolved", label: "Self or inlined", tint: [160, 12, 6] },
  { id: "state", label: "Waiting", tint: [212, 55, 6] },
];

/** The kind of a [self or inlined] frame. Its name starts with that of the frame under it. */
export const UNRESOLVED = KINDS.length - 2;
/** The kind of a leaf such as [sleeping]. */
export const STATE_KIND = KINDS.length - 1;

/** @type {Map<string, Tint>} */
const STATE_TINTS = new Map([
  ["running", [135, 48, -4]],
  ["runnable", [42, 90, -4]],
  ["sleeping", [212, 55, 6]],
  ["throttled", [5, 78, 2]],
  ["", [215, 12, 8]],
]);

/**
 * From 0 up to 1.
 * @param {string} text
 */
export function hashText(text) {
  let hash = 2166136261;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 16777619);
  return (hash >>> 0) / 2 ** 32;
}

/** @param {Tint} tint */
function shade([hue, saturation, lighter]) {
  if (document.documentElement.dataset.theme === "dark")
    return `hsl(${hue} ${saturation * 0.72}% ${35 + lighter}%)`;
  return `hsl(${hue} ${saturation}% ${72 + lighter}%)`;
}

/**
 * With a name, the colour varies a little, which tells neighbours apart.
 * @param {number} kind
 * @param {string} [name]
 */
export function kindColor(kind, name) {
  if (kind === STATE_KIND && name) return stateColor(name.slice(1, -1));
  const [hue, saturation, lighter] = KINDS[kind].tint;
  const variation = name ? hashText(name) - 0.5 : 0;
  return shade([hue + variation * (kind === 0 ? 44 : 6), saturation, lighter + variation * 6]);
}

/** @param {string} packageName */
export function packageColor(packageName) {
  return shade(packageName ? [360 * hashText(packageName), 55, 3] : [215, 12, 6]);
}

/** @param {string} state */
export function stateColor(state) {
  return shade(STATE_TINTS.get(state) ?? [240 + 100 * hashText(state), 55, 4]);
}

/**
 * Red grew and blue shrank; the strongest shades are all new and all gone.
 * @param {number} before A share.
 * @param {number} after A share.
 */
export function changeColor(before, after) {
  const strength = Math.abs(after - before) / (Math.max(before, after) || 1);
  const dark = document.documentElement.dataset.theme === "dark";
  return shade([
    after > before ? 4 : 214,
    92 * Math.sqrt(strength),
    dark ? 14 * strength - 9 : 16 - 21 * strength,
  ]);
}

/** @param {number} heat From 0 for the least that is not nothing, to 1. */
export function heatColor(heat) {
  if (document.documentElement.dataset.theme === "dark")
    return `hsl(${8 + 38 * heat} ${45 + 50 * heat}% ${24 + 40 * heat}%)`;
  return `hsl(${44 - 42 * heat} ${95 - 17 * heat}% ${85 - 43 * heat}%)`;
}

export function rootColor() {
  return shade([215, 14, document.documentElement.dataset.theme === "dark" ? -6 : 12]);
}
