// The API gives bytes as null, as a string if they are UTF-8, or as {base64}.
import { h } from './dom.js';
import { size } from './format.js';

const shownCharacters = 20_000;
const shownBytes = 1024;
// Control and format characters can hide or reorder the text around them.
const invisible = /([\p{Cc}\p{Cf}\p{Zl}\p{Zp}])/u;
const binaryText = /[\0-\x08\x0e-\x1f]/;

const fromBase64 = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
const toArray = (bytes) => (typeof bytes === 'string' ? new TextEncoder().encode(bytes) : fromBase64(bytes.base64));
const hexOf = (array) => Array.from(array, (byte) => byte.toString(16).padStart(2, '0'));

export function toBase64URL(bytes) {
  return btoa(String.fromCharCode(...toArray(bytes))).replaceAll('+', '-').replaceAll('/', '_').replaceAll('=', '');
}

function fromArray(array) {
  try {
    return new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(array);
  } catch {
    return { base64: btoa(String.fromCharCode(...array)) };
  }
}

/** Returns null for text that is not base64url. */
export function fromBase64URL(text) {
  if (!/^[\w-]+$/.test(text) || text.length % 4 === 1) return null;
  return fromArray(fromBase64(text.replaceAll('-', '+').replaceAll('_', '/')));
}

/** Reads text as inline shows it: hex for bytes that are not UTF-8, and escapes for invisible characters. */
export function fromShown(text) {
  const hex = /^0x([\da-f]{2})+$/.test(text) && fromArray(Uint8Array.from(text.slice(2).match(/../g), (pair) => parseInt(pair, 16)));
  if (hex.base64) return hex;
  return text.replace(/\\u\{([\da-f]{1,5})\}/g, (escape, digits) => {
    const character = String.fromCodePoint(parseInt(digits, 16));
    return invisible.test(character) ? character : escape;
  });
}

/** Text with its invisible characters spelled out, except those in keep. */
export function visible(text, keep = '') {
  return text.split(invisible).map((part, index) =>
    index % 2 === 0 || keep.includes(part) ? part : h('span', { class: 'escape' }, `\\u{${part.codePointAt(0).toString(16)}}`));
}

/** A short value, such as an id or a header, on one line. */
export function inline(bytes, limit = 256) {
  if (bytes === null || bytes === undefined) return h('span', { class: 'muted' }, 'null');
  if (bytes === '') return h('span', { class: 'muted' }, 'empty');
  const text = typeof bytes === 'string' ? bytes : `0x${hexOf(toArray(bytes).subarray(0, limit)).join('')}`;
  return h('code', { class: typeof bytes !== 'string' && 'escape' }, visible(text.slice(0, limit)), text.length > limit && '…');
}

/** Is inline with a way to read all of a long value. */
export function expandable(bytes, limit = 256) {
  const length = typeof bytes === 'string' ? bytes.length : bytes && 2 * toArray(bytes).length + 2;
  return [inline(bytes, limit), length > limit && h('details', null, h('summary', null, 'Show all'), inline(bytes, Infinity))];
}

/** A value of any size: its start as text or as a hex dump, and all of it as a download. */
export function block(bytes) {
  const array = toArray(bytes);
  const isText = typeof bytes === 'string' && !binaryText.test(bytes);
  const cut = isText ? bytes.length > shownCharacters : array.length > shownBytes;
  return [
    isText
      ? h('pre', { tabindex: 0 }, visible(bytes.slice(0, shownCharacters), '\n\r\t\u200d'))
      : h('pre', { tabindex: 0, class: 'hex' }, hexDump(array.subarray(0, shownBytes))),
    h('div', { class: 'row spread' },
      h('span', { class: 'muted' }, `${size(array.length)} of ${isText ? 'text' : 'binary data'}`, cut && '; only the start is shown'),
      h('button', { type: 'button', onclick: () => download(array) }, 'Download')),
  ];
}

function hexDump(array) {
  const lines = [];
  for (let at = 0; at < array.length; at += 16) {
    const line = array.subarray(at, at + 16);
    const ascii = String.fromCharCode(...line).replace(/[^ -~]/g, '.');
    lines.push(`${at.toString(16).padStart(4, '0')}  ${hexOf(line).join(' ').padEnd(47)}  ${ascii}`);
  }
  return lines.join('\n');
}

function download(array) {
  const url = URL.createObjectURL(new Blob([array], { type: 'application/octet-stream' }));
  h('a', { href: url, download: 'value.bin' }).click();
  URL.revokeObjectURL(url);
}
