/** Sums in equal spans of time. A wait is shared among them, at a cost that its length leaves alone. */

export class Bins {
  /**
   * @param {number} from
   * @param {number} size
   * @param {number} count
   */
  constructor(from, size, count) {
    this.from = from;
    this.size = size;
    this.sums = new Float64Array(count);
    /** How the value for a whole bin, and the number of waits that give it, change at each bin. */
    this.rateSteps = new Float64Array(count);
    this.waitSteps = new Int32Array(count);
  }

  /**
   * @param {number} start
   * @param {number} duration 0 for an instant.
   * @param {number} value
   */
  add(start, duration, value) {
    const { from, size, sums } = this;
    const position = (start - from) / size;
    if (!duration) {
      if (position >= 0 && position < sums.length) sums[Math.floor(position)] += value;
      return;
    }
    const low = Math.max(position, 0);
    const high = Math.min((start + duration - from) / size, sums.length);
    if (low >= high) return;
    const rate = (value * size) / duration;
    const first = Math.floor(low);
    const last = Math.ceil(high) - 1;
    sums[first] += rate * (Math.min(high, first + 1) - low);
    if (first === last) return;
    sums[last] += rate * (high - last);
    this.rateSteps[first + 1] += rate;
    this.rateSteps[last] -= rate;
    this.waitSteps[first + 1]++;
    this.waitSteps[last]--;
  }

  /** Returns the sums. Nothing may be added afterwards. */
  finish() {
    const { sums, rateSteps, waitSteps } = this;
    for (let bin = 0, rate = 0, waits = 0; bin < sums.length; bin++) {
      waits += waitSteps[bin];
      // What rounding leaves of the rate must not show in an empty bin.
      rate = waits ? rate + rateSteps[bin] : 0;
      sums[bin] += rate;
    }
    return sums;
  }
}
