/** The compressed blocks that follow the page, and the tables of numbers in them. */

import { element } from "./dom.js";

/** Columns of variable-length numbers, seven bits to a byte. */
export class NumberReader {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.offset = 0;
  }

  /**
   * @template {Int32Array | Float64Array} Column
   * @param {Column} column
   */
  fill(column) {
    const bytes = this.bytes;
    let offset = this.offset;
    for (let i = 0; i < column.length; i++) {
      let value = 0;
      let scale = 1;
      for (; bytes[offset] >= 128; scale *= 128) value += (bytes[offset++] - 128) * scale;
      column[i] = value + bytes[offset++] * scale;
    }
    this.offset = offset;
    return column;
  }

  /** Reads a table's length, and returns functions that read its next column. */
  table() {
    const [length] = this.fill(new Int32Array(1));
    const amounts = () => this.fill(new Float64Array(length));
    return {
      length,
      indexes: () => this.fill(new Int32Array(length)),
      amounts,
      signed: () => amounts().map((number) => (number % 2 ? -(number + 1) / 2 : number / 2)),
    };
  }

  /** @param {number} count */
  take(count) {
    return this.bytes.slice(this.offset, (this.offset += count));
  }
}

/** @param {string} id */
export function inflateElement(id) {
  const text = atob(element(id).textContent ?? "");
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  element(id).remove();
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}
