import { type FileHandle, mkdir, open, rename, rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { fileFaultOf, RowmillError } from '../errors.js';

const FLUSH_AT_CHARACTERS = 256 * 1024;

/** A file that appears whole or not at all. */
export class AtomicFile {
  private readonly partial: string;
  private handle?: FileHandle;
  private buffer = '';

  constructor(private readonly path: string) {
    this.partial = `${path}.${process.pid}.partial`;
  }

  /** Returns a promise to wait for only when it had to touch the disk. */
  write(text: string): Promise<void> | undefined {
    this.buffer += text;
    return this.buffer.length >= FLUSH_AT_CHARACTERS ? this.flush() : undefined;
  }

  async commit(): Promise<void> {
    await this.flush();
    await this.handle?.sync();
    await this.handle?.close();
    await rename(this.partial, this.path);
  }

  /** Does nothing to a file that was committed. */
  async discard(): Promise<void> {
    await this.handle?.close();
    await rm(this.partial, { force: true });
  }

  private async flush(): Promise<void> {
    const text = this.buffer;
    this.buffer = '';
    if (!this.handle) await mkdir(dirname(this.path), { recursive: true });
    this.handle ??= await open(this.partial, 'w');
    await this.handle.appendFile(text);
  }
}

export async function writeWhole(path: string, text: string): Promise<void> {
  const file = new AtomicFile(path);
  try {
    await file.write(text);
    await file.commit();
  } catch (error) {
    await file.discard().catch(() => {});
    throw new RowmillError('storage', `Cannot write ${path}: ${fileFaultOf(error)}.`, { cause: error });
  }
}
