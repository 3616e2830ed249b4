/** Bounds the calls in flight. The oldest record goes first, so that records end rather than all being half done. */
export class Slots {
  private readonly waiting: { rank: number; admit(): void }[] = [];

  constructor(
    private free: number,
    private readonly onFree: () => void,
  ) {}

  get freeCount(): number {
    return this.free;
  }

  get hasRoom(): boolean {
    return this.free > 0;
  }

  async hold<Result>(rank: number, work: () => Promise<Result>): Promise<Result> {
    if (this.free > 0) this.free--;
    else await new Promise<void>((admit) => this.waiting.splice(this.placeFor(rank), 0, { rank, admit }));
    try {
      return await work();
    } finally {
      this.release();
    }
  }

  private placeFor(rank: number): number {
    return this.waiting.findLastIndex((other) => other.rank <= rank) + 1;
  }

  private release(): void {
    const next = this.waiting.shift();
    if (next) {
      next.admit();
    } else {
      this.free++;
      this.onFree();
    }
  }
}
