/** PowerShell and Notepad can save UTF-16, which always starts with a byte-order mark. */
export function utf16EncodingOf(start: Buffer): string | undefined {
  return { fffe: 'utf-16le', feff: 'utf-16be' }[start.toString('hex', 0, 2)];
}

/** A small file's text, without a byte-order mark and with plain line ends. */
export function decodeText(bytes: Buffer): string {
  try {
    return new TextDecoder(utf16EncodingOf(bytes) ?? 'utf-8', { fatal: true }).decode(bytes).replace(/\r\n?/g, '\n');
  } catch {
    throw new Error('it is not UTF-8 text; save it as UTF-8');
  }
}
