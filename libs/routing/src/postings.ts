const weightBits = 8;
const weightMax = 2 ** weightBits - 1;

export const slotOf = (entry: number): number => entry >>> weightBits;
export const weightOf = (entry: number): number => (entry & weightMax) * (1 / weightMax);

/** The tools that have one term: four bytes each, in order of slot, so that one can be taken out without a rebuild. */
export class Posting {
  entries = new Uint32Array(2);
  size = 0;

  /** `weight` is from 0 to 1. */
  add(slot: number, weight: number): void {
    if (this.size === this.entries.length) {
      const grown = new Uint32Array(Math.ceil(1.5 * this.size) + 2);
      grown.set(this.entries);
      this.entries = grown;
    }
    const place = this.placeOf(slot);
    if (place < this.size) this.entries.copyWithin(place + 1, place, this.size);
    this.entries[place] = (slot << weightBits) | Math.max(1, Math.round(weight * weightMax));
    this.size++;
  }

  remove(slot: number): void {
    const place = this.placeOf(slot);
    this.entries.copyWithin(place, place + 1, this.size--);
  }

  has(slot: number): boolean {
    const place = this.placeOf(slot);
    return place < this.size && slotOf(this.entries[place] ?? 0) === slot;
  }

  private placeOf(slot: number): number {
    let low = 0;
    let high = this.size;
    // New tools mostly come last.
    if (high === 0 || slotOf(this.entries[high - 1] ?? 0) < slot) return high;
    while (low < high) {
      const middle = (low + high) >> 1;
      if (slotOf(this.entries[middle] ?? 0) < slot) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
