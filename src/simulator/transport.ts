import type { Transport } from '../providers/transport.js';
import { Simulator } from './simulator.js';

/** For `--simulate`: the real SDKs talk to a simulator inside each worker, so no port has to be reached. */
export function simulatedTransport(): Transport {
  const simulator = new Simulator({ contextTokens: 1_000_000 });
  return {
    async send({ url, headers, body }, _signal, trace) {
      trace.wasSent = true;
      const response = await simulator.handle(url.pathname, { ...headers, authorization: 'Bearer simulated' }, body);
      return { ...response, headers: new Map(Object.entries(response.headers)) };
    },
    async close() {},
  };
}
