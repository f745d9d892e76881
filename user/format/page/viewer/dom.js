/** Building the page. Names only ever become text nodes: nothing here parses HTML. */

/** The ratio at the last redraw: the window's own is slow to read for every box. */
let pixelRatio = 1;

/** @param {string} id */
export function element(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {NoInfer<Partial<HTMLElementTagNameMap[Tag]>>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function span(className, ...children) {
  return make("span", { className }, ...children);
}

/** @param {string} color */
export function swatch(color) {
  const made = span("swatch");
  made.style.background = color;
  return made;
}

/**
 * Shades the element's background in proportion.
 * @template {HTMLElement} Target
 * @param {Target} target
 * @param {number} fraction
 */
export function withBar(target, fraction) {
  target.classList.add("bar");
  target.style.setProperty("--fill", `${100 * (fraction || 0)}%`);
  return target;
}

/**
 * Replaces the children, and keeps the keyboard's focus on the control in the same place.
 * @param {HTMLElement} parent
 * @param {(Node | string)[]} children
 */
export function refill(parent, children) {
  const controls = () =>
    /** @type {HTMLElement[]} */ ([...parent.querySelectorAll("button, input, select")]);
  const focused = controls().findIndex((control) => control === document.activeElement);
  parent.replaceChildren(...children);
  controls()[focused]?.focus({ preventScroll: true });
}

/**
 * Shows a floating element beside a point, inside the window.
 * @param {HTMLElement} floating
 * @param {number} x
 * @param {number} y
 * @param {number} gap
 */
export function placeNear(floating, x, y, gap) {
  floating.hidden = false;
  floating.style.left = floating.style.top = "0";
  const { width, height } = floating.getBoundingClientRect();
  floating.style.left = `${Math.max(4, Math.min(x + gap, innerWidth - width - 8))}px`;
  const top = y + gap + height < innerHeight ? y + gap : y - gap - height;
  floating.style.top = `${Math.max(4, top)}px`;
}

/**
 * Gives the canvas one pixel for each of the screen's, and clears it.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function prepareCanvas(canvas, width, height) {
  pixelRatio = devicePixelRatio;
  const [across, down] = [width, height].map((size) => Math.round(size * pixelRatio));
  if (canvas.width !== across || canvas.height !== down)
    Object.assign(canvas, { width: across, height: down });
  canvas.style.width = `${across / pixelRatio}px`;
  canvas.style.height = `${down / pixelRatio}px`;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.setTransform(pixelRatio, 0, 0, pixelRatio, 0, 0);
  context.clearRect(0, 0, width + 1, height + 1);
  return context;
}

/**
 * The nearest position that falls between two pixels of the screen.
 * @param {number} position
 */
export function snap(position) {
  return Math.round(position * pixelRatio) / pixelRatio;
}

/** @param {string} name A custom property of style.css. */
export function themeValue(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(name);
}
