const bands = [
  { upToKg: 2, eur: 4.5 },
  { upToKg: 10, eur: 9 },
];
const FREIGHT_EUR = 35;

export const description = 'Gives the postage for a parcel, in euros.';

export const parameters = {
  type: 'object',
  properties: { kg: { type: 'number', exclusiveMinimum: 0 } },
  required: ['kg'],
};

export default function postage({ kg }: { kg: number }): number {
  return bands.find(({ upToKg }) => kg <= upToKg)?.eur ?? FREIGHT_EUR;
}
