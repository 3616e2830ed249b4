// Repairs text that holds half of a surrogate pair, as text does that was cut in the middle of an emoji. JavaScript
// accepts such a string, but most servers refuse the JSON for it.

/** Matches an escaped backslash or an escaped pair, which both stay, or else captures the escape of a lone half. */
const ESCAPES = /\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)/g;

/** Replaces each lone surrogate with U+FFFD in the output of `JSON.stringify`, which writes them as escapes. */
export function repairSurrogatesInJson(json: string): string {
  return json.includes('\\ud') ? json.replace(ESCAPES, (match, loneHalf) => (loneHalf ? '\uFFFD' : match)) : json;
}

/** Does the same to a value that is about to be sent as JSON. It returns the value itself if that needs no repair. */
export function repairSurrogates<Value extends object>(value: Value): Value {
  const json = JSON.stringify(value);
  const repaired = repairSurrogatesInJson(json);
  return repaired === json ? value : JSON.parse(repaired);
}

/** Percent-encodes a text. The round trip through UTF-8 replaces a lone half, for which `encodeURIComponent` would throw. */
export function encodeUrlPart(text: string): string {
  return encodeURIComponent(Buffer.from(text).toString());
}
