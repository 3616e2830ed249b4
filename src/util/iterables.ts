export type AnyIterable<Item> = Iterable<Item> | AsyncIterable<Item>;

/** Maps the items one at a time, as they are read. */
export async function* mapEach<From, To>(items: AnyIterable<From>, map: (item: From) => To): AsyncGenerator<To> {
  for await (const item of items) yield map(item);
}

/** Reads a stream whole. `checkSize` gets the number of bytes so far after each chunk, and throws to end the read. */
export async function readAllBytes(stream: AsyncIterable<Buffer>, checkSize: (bytes: number) => void): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    checkSize(size);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
