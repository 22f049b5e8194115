// Numbers and times as people read them.

const plain = new Intl.NumberFormat('en');
const threeDigits = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });

export const count = (number) => plain.format(number);
export const compact = (number) => threeDigits.format(number);
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? '' : 's'}`;

export function size(bytes) {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 1024 ** 2 ? `${(bytes / 1024).toFixed(1)} KiB` : `${(bytes / 1024 ** 2).toFixed(1)} MiB`;
}

const units = [['d', 86_400_000], ['h', 3_600_000], ['min', 60_000], ['s', 1000]];

/** Milliseconds in their two largest units. */
export function duration(exact) {
  if (exact < 1000) return `${compact(exact)} ms`;
  if (exact < 20_000) return `${Number((exact / 1000).toFixed(1))} s`;
  const ms = 1000 * Math.round(exact / 1000);
  const index = units.findIndex(([, length]) => ms >= length);
  const [name, length] = units[index];
  const [nextName, nextLength] = units[index + 1] ?? ['', Infinity];
  const rest = Math.floor((ms % length) / nextLength);
  return `${count(Math.floor(ms / length))} ${name}${rest ? ` ${rest} ${nextName}` : ''}`;
}

/** An instant's distance from now, which is in Unix milliseconds. */
export function relative(instant, now) {
  const ms = Date.parse(instant) - now;
  if (Math.abs(ms) < 1000) return 'now';
  return ms > 0 ? `in ${duration(ms)}` : `${duration(-ms)} ago`;
}

/** An instant in the browser's time zone, to the second. */
export function localTime(instant) {
  const date = new Date(instant);
  return new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace('T', ' ');
}

export const localZone = Intl.DateTimeFormat().resolvedOptions().timeZone;

export const weekday = (instant) => new Date(instant).toLocaleDateString('en', { weekday: 'short' });

/** An instant as the clocks of another zone show it, or nothing if the browser does not know that zone. */
export function zonedTime(instant, timeZone) {
  try {
    return `${new Date(instant).toLocaleString('en-GB', { timeZone, weekday: 'short', hour: '2-digit', minute: '2-digit' })} in ${timeZone}`;
  } catch {
    return '';
  }
}
