// Apart from what they do, so that `rowmill --help` loads no simulator.

/** Turned down before any work is done, and not billed. */
export const refusals = [
  'rate_limit',
  'overloaded',
  'server_error',
  'out_of_credit',
  'bad_key',
  'unknown_model',
  'context_length',
  'invalid_request',
] as const;

/** Billed, and then spoiled in the reply or on the wire. */
const spoilers = [
  'truncated',
  'refusal',
  'empty',
  'unknown_stop',
  'invalid_output',
  'no_usage',
  'error_body',
  'html',
  'broken_json',
  'reset',
  'cut',
  'stall',
] as const;

export const simulatedFaults = [...refusals, ...spoilers];
export type SimulatedFault = (typeof simulatedFaults)[number];
