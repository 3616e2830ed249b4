// Reads rows a page at a time, so that each read takes a few milliseconds and little memory.

const PAGE = { records: 500, characters: 1_000_000 };

/** Takes rows up to the first of the two limits. Leaving the loop ends the query, so no read stays open between pages. */
export function takePage<Row extends { raw?: string; output: string | null }>(rows: Iterable<Row>, max = PAGE): Row[] {
  const page: Row[] = [];
  let characters = 0;
  for (const row of rows) {
    page.push(row);
    characters += (row.raw?.length ?? 0) + (row.output?.length ?? 0);
    if (page.length >= max.records || characters >= max.characters) break;
  }
  return page;
}

/** Yields pages until one is empty. `loadAfter` is given the last row of the page before, and nothing for the first. */
export function* readPages<Row>(loadAfter: (last?: Row) => Row[]): Generator<Row[]> {
  for (let page = loadAfter(); page.length > 0; page = loadAfter(page.at(-1))) yield page;
}
