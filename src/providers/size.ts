import type { Endpoint, Message } from './provider.js';

/** gpt-4o-mini's base and eight tiles. No known model charges more, so it also stands for the unknown ones. */
const MOST_IMAGE_TOKENS = 2833 + 8 * 5667;

/** OpenAI's figures are for `detail: high`, which its dialect asks for. */
const imageTokens: [models: RegExp, most: number][] = [
  [/^gpt-4o-mini/, MOST_IMAGE_TOKENS],
  [/^gpt-4(o|-turbo|\.1(?!-mini|-nano))/, 85 + 8 * 170],
  // The most patches, at the highest of the multipliers.
  [/^(gpt-\d|o\d)/, 2500 * 2.46],
  [/claude-(3|\w+-4-[0-6])/, 1640],
  [/claude-/, 4784],
];

/** The tags or fields around a call or its result, in whichever form it is sent. */
const FRAME_BYTES = 64;

/** No fewer than the tokens of these messages. The schema and the list of tools are not counted. */
export function sizeOf({ model }: Endpoint, messages: readonly Message[]): number {
  let size = 0;
  for (const { role, content, images, calls, wire } of messages) {
    size += Buffer.byteLength(content);
    if (role === 'tool') size += FRAME_BYTES;
    if (calls) for (const call of calls) size += Buffer.byteLength(call.id + call.name + call.arguments) + FRAME_BYTES;
    if (wire) size += Buffer.byteLength(JSON.stringify(wire));
    if (images) size += images.length * (imageTokens.find(([models]) => models.test(model))?.[1] ?? MOST_IMAGE_TOKENS);
  }
  return size;
}
