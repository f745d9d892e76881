/** Reads the history that history.c put in the page. Times are nanoseconds from the run's start. */

import { NumberReader, inflateElement } from "./blocks.js";

/**
 * @typedef {object} HistoryFacts
 * @property {boolean} hasMoments
 * @property {boolean} hasRequests
 * @property {boolean} hasOnlyRequests
 * @property {boolean} isPartial
 * @property {boolean} isThinned
 * @property {boolean} lacksPauses
 * @property {boolean} seesWaits
 * @property {number} wholeFrom Requests that are shorter may be gone.
 * @property {number} period Between two samples of a thread; 0 if no clock drives them.
 * @property {string[]} parts The names of the parts of a request's length.
 * @property {string[]} texts
 */

/**
 * @typedef {object} Pause
 * @property {number} start
 * @property {number} end Of the time in which it lies.
 * @property {number} duration Less than that time if its place is not exact.
 * @property {number} count
 * @property {string} name
 */

/** @typedef {Record<typeof JVM_FIGURES[number] | "time", number>} Reading -1 is unknown. */
/**
 * @typedef {object} Jvm
 * @property {string} pid
 * @property {string} host Empty if it is unknown.
 * @property {string} key Its pid, and with several hosts its host.
 * @property {Pause[]} pauses In order of time, as the readings are.
 * @property {Reading[]} readings
 */

/** @typedef {ReturnType<typeof readMoments>} Moments In order of their starts. */
/** @typedef {ReturnType<typeof readRequests>} Requests The slowest first. */
/** @typedef {HistoryFacts & {moments: Moments, requests: Requests, jvms: Jvm[]}} History */

const SCALE_PARTS = 2 ** 20;
export const TRACE_ID_BYTES = 16;
/** As enum jvm_figure. */
const JVM_FIGURES = /** @type {const} */ ([
  "heapUsed",
  "heapCommitted",
  "pauses",
  "pauseTime",
  "safepoints",
  "safepointTime",
  "timeToSafepoint",
  "compilations",
  "compilationTime",
]);

/** @param {Float64Array} column */
function asScales(column) {
  return column.map((excess) => 1 + excess / SCALE_PARTS);
}

/** @param {NumberReader} reader */
function readMoments(reader) {
  const { length, indexes, amounts, signed } = reader.table();
  const start = signed();
  for (let i = 1; i < length; i++) start[i] += start[i - 1];
  const [duration, isStretched] = [amounts(), indexes()];
  return {
    length,
    start,
    duration,
    /** The time that its value is spread over. A short wait that stands for others has none. */
    spread: duration.map((own, i) => (isStretched[i] ? 0 : own)),
    node: indexes(),
    labels: indexes(),
    event: indexes(),
    /** An index into the requests; -1 outside any. */
    request: indexes().map((position) => position - 1),
    value: amounts(),
    count: amounts(),
    scale: asScales(amounts()),
    requestScale: asScales(amounts()),
  };
}

/**
 * @param {NumberReader} reader
 * @param {HistoryFacts} facts
 */
function readRequests(reader, facts) {
  const { length, indexes, amounts, signed } = reader.table();
  return {
    count: length,
    start: signed(),
    length: amounts(),
    isCut: indexes(),
    scale: asScales(amounts()),
    endpoint: indexes(),
    frame: indexes(),
    greatest: indexes(),
    parts: facts.parts.map(amounts),
    traceBytes: reader.take(length * TRACE_ID_BYTES),
  };
}

/**
 * @param {NumberReader} reader
 * @param {HistoryFacts} facts
 */
function readJvms(reader, { texts }) {
  /** @type {Map<string, Jvm>} */
  const jvms = new Map();
  const jvmOf = (/** @type {number} */ pid, /** @type {string} */ host) => {
    const key = `${pid}@${host}`;
    const jvm = jvms.get(key) ?? { pid: String(pid), host, key, pauses: [], readings: [] };
    jvms.set(key, jvm);
    return jvm;
  };

  const pauses = reader.table();
  const starts = pauses.signed();
  const columns = Array.from({ length: 7 }, pauses.amounts);
  const [duration, slack, pid, host, count, collector, cause] = columns;
  starts.forEach((start, i) =>
    jvmOf(pid[i], texts[host[i]]).pauses.push({
      start,
      end: start + duration[i] + slack[i],
      duration: duration[i],
      count: count[i] || 1,
      name: [texts[collector[i]], texts[cause[i]]].filter(Boolean).join(": "),
    }),
  );

  const readings = reader.table();
  const [times, pids, hosts] = [readings.signed(), readings.amounts(), readings.amounts()];
  const figures = JVM_FIGURES.map(readings.signed);
  times.forEach((time, i) => {
    const reading = /** @type {Reading} */ ({ time });
    JVM_FIGURES.forEach((name, figure) => (reading[name] = figures[figure][i]));
    jvmOf(pids[i], texts[hosts[i]]).readings.push(reading);
  });

  const hasHosts = new Set([...jvms.values()].map((jvm) => jvm.host)).size > 1;
  for (const jvm of jvms.values()) {
    if (!hasHosts) jvm.key = jvm.pid;
    jvm.pauses.sort((a, b) => a.start - b.start);
    jvm.readings.sort((a, b) => a.time - b.time);
  }
  return [...jvms.values()].sort((a, b) => a.host.localeCompare(b.host) || +a.pid - +b.pid);
}

/**
 * @param {HistoryFacts} facts
 * @returns {Promise<History>}
 */
export async function loadHistory(facts) {
  const reader = new NumberReader(new Uint8Array(await inflateElement("history").arrayBuffer()));
  const moments = readMoments(reader);
  const requests = readRequests(reader, facts);
  return { ...facts, moments, requests, jvms: readJvms(reader, facts) };
}
