// Put your own look-up here. A tool really runs, even with --simulate.
const shelves = { chair: 14, desk: 0, lamp: 3 };

export const description = 'Gives the number of an item that is in stock.';

// The model's arguments are checked against this before the function runs.
export const parameters = {
  type: 'object',
  properties: { item: { enum: Object.keys(shelves) } },
  required: ['item'],
};

export default function stock({ item }: { item: keyof typeof shelves }): { item: string; in_stock: number } {
  return { item, in_stock: shelves[item] };
}
