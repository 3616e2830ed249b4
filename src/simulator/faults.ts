import { refusals, type SimulatedFault } from './fault-names.js';
import { json, objectIn, Rejection, type WireResponse } from './wire.js';

export function throwIfRefusal(fault: unknown): void {
  const refusal = refusals.find((kind) => kind === fault);
  if (refusal) throw new Rejection(refusal, `Simulated fault: ${refusal}.`);
}

export function spoil(response: WireResponse, fault: SimulatedFault | undefined): WireResponse {
  switch (fault) {
    case 'no_usage':
      return json(200, response.headers, { ...objectIn(response.text), usage: undefined });
    case 'error_body':
      return json(200, response.headers, { error: { code: 502, message: 'The upstream provider failed.' } });
    case 'html':
      return {
        status: 200,
        headers: { 'content-type': 'text/html' },
        text: '<html><body>Please sign in.</body></html>',
      };
    case 'broken_json':
      return { ...response, text: response.text.slice(0, -20) };
    case 'reset':
    case 'cut':
    case 'stall':
      return { ...response, ending: fault };
    default:
      return response;
  }
}
