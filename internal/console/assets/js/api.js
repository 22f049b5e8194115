// The HTTP API. Paths are relative, so the console also works under a proxy's prefix.
import { toBase64URL } from './bytes.js';

const tokenKey = 'delaybridge-token';

export const token = {
  get: () => sessionStorage.getItem(tokenKey),
  set: (value) => sessionStorage.setItem(tokenKey, value),
  forget: () => sessionStorage.removeItem(tokenKey),
};

export class APIError extends Error {
  constructor(status, code, message) {
    super(message);
    Object.assign(this, { status, code });
  }
}

/** Encodes the parameters that have a value, with the leading "?". */
export function queryString(parameters) {
  const text = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)).toString();
  return text && `?${text}`;
}

async function call(method, path, { query = {}, body, signal } = {}) {
  const headers = {};
  if (token.get()) headers.Authorization = `Bearer ${token.get()}`;
  if (body) headers['Content-Type'] = 'application/json';

  let response;
  try {
    response = await fetch(`api/v1/${path}${queryString(query)}`, { method, headers, signal, body: JSON.stringify(body) });
  } catch {
    signal?.throwIfAborted();
    throw new APIError(0, 'unreachable', 'The bridge is not answering.');
  }
  const reply = await response.json().catch(() => null);
  signal?.throwIfAborted();
  if (response.ok && reply) return reply;
  if (response.status === 401) dispatchEvent(new Event('unauthorized'));
  throw new APIError(response.status, reply?.error?.code, reply?.error?.message ?? `The server answered with status ${response.status}.`);
}

// Ids travel as base64, since a browser rewrites the path segments "." and "..".
const onSchedule = (method, id, { query, ...rest }) =>
  call(method, `schedules/${toBase64URL(id)}`, { query: { id_encoding: 'base64url', ...query }, ...rest });

export const api = {
  stats: (signal) => call('GET', 'stats', { signal }),
  schedules: (query, signal) => call('GET', 'schedules', { query, signal }),
  schedule: (id, signal) => onSchedule('GET', id, { signal }),
  create: (body) => call('POST', 'schedules', { body }),
  preview: (body, signal) => call('POST', 'preview', { body, signal }),
  cancel: (id) => onSchedule('DELETE', id, {}),
  move: (id, body) => onSchedule('PATCH', id, { body }),
  letters: (query, signal) => call('GET', 'dead-letters', { query, signal }),
  letter: (partition, offset, signal) => call('GET', `dead-letters/${Number(partition)}/${Number(offset)}`, { signal }),
  replay: (body) => call('POST', 'dead-letters/replay', { body }),
};
