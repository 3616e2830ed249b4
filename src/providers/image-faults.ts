import type { Complaint, Fault } from './faults.js';
import type { Message } from './provider.js';

const imageLabels = /image(?!_content_policy)|media_|url_fetch/;
const imageWords = /\b(download|fetch|retriev|load|decod|identif|process|read)\w* (\w+ ){0,3}(image|file|url)\b/i;

/**
 * A gateway may pass on the 403 or 404 of the image's host, and a complaint may quote an address with any word in it.
 * Neither says anything about the key, the model or our parameters.
 */
export function imageFault(messages: readonly Message[], { labels, message }: Complaint): Fault | undefined {
  const images = messages.flatMap((sent) => sent.images ?? []);
  if (images.length === 0) return undefined;
  const isBlamed = imageLabels.test(labels) || imageWords.test(message) || images.some((url) => message.includes(url));
  return isBlamed
    ? { category: 'invalid_request', message: `The provider could not fetch or read an image: ${message}` }
    : undefined;
}
