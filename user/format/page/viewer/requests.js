/**
 * Finding requests. The state names one by its trace id, and if the trace has several, by ".N"
 * after that, from 1 for the slowest.
 */

import { TRACE_ID_BYTES } from "./history.js";
import { MILLISECOND } from "./spans.js";

/** @import { History } from "./history.js" */
/** @import { Model } from "./model.js" */

const TRACE_ID_DIGITS = 2 * TRACE_ID_BYTES;

export class RequestIndex {
  /** @param {History} history */
  constructor({ requests, texts }) {
    const digits = new TextEncoder().encode("0123456789abcdef");
    const { traceBytes } = requests;
    const hex = new Uint8Array(2 * traceBytes.length);
    for (let i = 0; i < traceBytes.length; i++) {
      hex[2 * i] = digits[traceBytes[i] >> 4];
      hex[2 * i + 1] = digits[traceBytes[i] & 15];
    }
    this.requests = requests;
    this.texts = texts;
    /** All trace ids in a row: one string is searched faster than many are made. */
    this.ids = new TextDecoder().decode(hex);
  }

  /** @param {number} request */
  traceId(request) {
    return this.ids.slice(request * TRACE_ID_DIGITS, (request + 1) * TRACE_ID_DIGITS);
  }

  /**
   * The requests whose trace id has this text in it.
   * @param {string} text
   */
  withDigits(text) {
    const found = [];
    for (let at = text ? this.ids.indexOf(text) : -1; at >= 0;) {
      const request = Math.floor(at / TRACE_ID_DIGITS);
      const next = (request + 1) * TRACE_ID_DIGITS;
      if (at + text.length <= next) found.push(request);
      at = this.ids.indexOf(text, next);
    }
    return found;
  }

  /** @param {number} request */
  keyOf(request) {
    const id = this.traceId(request);
    const ofTrace = this.withDigits(id);
    return ofTrace.length > 1 ? `${id}.${ofTrace.indexOf(request) + 1}` : id;
  }

  /** @param {string} key */
  withKey(key) {
    const [id, place] = key.toLowerCase().split(".");
    const ofTrace = id.length === TRACE_ID_DIGITS ? this.withDigits(id) : [];
    return place ? ofTrace.filter((_, i) => i + 1 === Number(place)) : ofTrace;
  }

  /**
   * Marks the requests that have the text in their trace id, endpoint or frame. A whole trace id
   * counts wherever it stands in the text, as in a traceparent header or a line of a log.
   * @param {string} text
   */
  find(text) {
    const { count, endpoint, frame } = this.requests;
    const wanted = /\b[0-9a-f]{32}\b/.exec(text.toLowerCase())?.[0] ?? text.trim().toLowerCase();
    const isMatch = this.texts.map((other) => other.toLowerCase().includes(wanted));
    const found = new Uint8Array(count);
    for (let i = 0; i < count; i++) found[i] = Number(isMatch[endpoint[i]] || isMatch[frame[i]]);
    for (const request of this.withDigits(wanted)) found[request] = 1;
    return found;
  }

  /**
   * The roundest limit, in milliseconds, that this request exceeds and no shorter one does.
   * @param {number} request It has a length.
   */
  limitUnder(request) {
    const { length } = this.requests;
    const own = length[request];
    const shorter = length.find((other) => other < own) ?? 0;
    for (let step = 10 ** Math.floor(Math.log10(own)); ; step /= 10) {
      const limit = (Math.ceil(own / step) - 1) * step;
      if (step <= 1 || (limit >= shorter && limit > 0)) return limit / MILLISECOND;
    }
  }
}

/**
 * @param {Model} model
 * @param {History} history
 */
export function requestIndex(model, history) {
  return model.remember("requestIndex", [], () => new RequestIndex(history));
}
