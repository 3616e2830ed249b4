import { channel } from 'node:diagnostics_channel';

export const description = 'Converts euros to dollars.';
export const parameters = { type: 'object', properties: { euros: { type: 'number' } }, required: ['euros'] };

export default function convert({ euros }) {
  // The tests listen on this channel, since no server sees a module's calls.
  channel('fixture-tool').publish(`convert ${euros}`);
  return { dollars: euros * 2 };
}
