import { SaxesParser } from 'saxes';
import { MAX_RECORD_BYTES, Unreadable } from '../shapes.js';
import { type Archive, asUnreadable, damaged, SAVE_AGAIN } from './archive.js';

const MAX_DEPTH = 200;

export type Attributes = Record<string, string | undefined>;

/** Element names come without their prefix, which also makes Strict and Transitional files alike. */
export interface Visitor {
  open(name: string, attributes: Attributes, parent?: string): void;
  text?(text: string): void;
  close?(name: string): void;
  /** The row being read, for messages. */
  line?(): number;
}

export function tooLarge(line?: number): Unreadable {
  return new Unreadable(`A cell or row is larger than ${MAX_RECORD_BYTES / 2 ** 20} MiB. Shorten or remove it.`, line);
}

/** Pauses after each chunk, so that the caller can take what its visitor has gathered. */
export async function* visit(archive: Archive, part: string, visitor: Visitor): AsyncGenerator<void> {
  const parser = new SaxesParser({ position: false, xmlns: false });
  const parents: string[] = [];
  let sinceLastTag = 0;
  parser.on('opentag', (tag) => {
    const name = tag.name.slice(tag.name.indexOf(':') + 1);
    sinceLastTag = 0;
    visitor.open(name, tag.attributes, parents.at(-1));
    if (parents.push(name) > MAX_DEPTH) throw damaged(`${part} nests more than ${MAX_DEPTH} levels deep`);
  });
  parser.on('closetag', () => {
    const name = parents.pop() as string;
    visitor.close?.(name);
  });
  parser.on('text', (text) => visitor.text?.(text));
  parser.on('cdata', (text) => visitor.text?.(text));
  parser.on('doctype', () => {
    throw new Unreadable(`Its part ${part} has a DOCTYPE, which can define XML entities. ${SAVE_AGAIN}`);
  });

  let decoder: InstanceType<typeof TextDecoder> | undefined;
  try {
    for await (const chunk of archive.read(part)) {
      decoder ??= new TextDecoder(encodingOf(chunk), { fatal: true });
      parser.write(decoder.decode(chunk, { stream: true }));
      // The parser holds a text, comment or tag until it ends.
      if (sinceLastTag > MAX_RECORD_BYTES) throw tooLarge(visitor.line?.());
      sinceLastTag += chunk.length;
      yield;
    }
    parser.close();
  } catch (error) {
    throw asUnreadable(error);
  }
}

export async function visitAll(archive: Archive, part: string, visitor: Visitor): Promise<void> {
  for await (const _pause of visit(archive, part, visitor));
}

function encodingOf([first]: Buffer): string {
  if (first === 0xff) return 'utf-16le';
  return first === 0xfe ? 'utf-16be' : 'utf-8';
}
