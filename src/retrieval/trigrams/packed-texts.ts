const TEXTS_PER_BLOCK = 1024;

interface Block {
  bytes: Buffer;
  /** Text `i` lies between offsets `i` and `i + 1`. */
  offsets: Uint32Array;
}

/** A list of texts as UTF-8 outside the JavaScript heap, whose size limit millions of strings would reach. */
export class PackedTexts {
  length = 0;
  private readonly blocks: Block[] = [];
  private unpacked: string[] = [];

  add(text: string): void {
    this.length++;
    if (this.unpacked.push(text) < TEXTS_PER_BLOCK) return;
    let end = 0;
    const offsets = Uint32Array.from(['', ...this.unpacked], (each) => (end += Buffer.byteLength(each)));
    this.blocks.push({ bytes: Buffer.from(this.unpacked.join('')), offsets });
    this.unpacked = [];
  }

  at(index: number): string {
    const block = this.blocks[Math.floor(index / TEXTS_PER_BLOCK)];
    const position = index % TEXTS_PER_BLOCK;
    if (!block) return this.unpacked[position] ?? '';
    return block.bytes.toString('utf8', block.offsets[position], block.offsets[position + 1]);
  }
}
