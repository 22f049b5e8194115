// The HTTP API. Paths are relative, so the console also works under a proxy's prefix.
import { toBase64URL } from './bytes.js';
import { setNow } from './clock.js';

const tokenKey = 'delaybridge-token';
// The bridge gives up on a call after 20 s.
const patienceMs = 30_000;

export const token = {
  get: () => sessionStorage.getItem(tokenKey),
  set: (value) => sessionStorage.setItem(tokenKey, value),
  forget: () => sessionStorage.removeItem(tokenKey),
};

export class APIError extends Error {
  constructor(status, code, message) {
    super(message);
    Object.assign(this, { status, code, mayPass: status === 0 || status >= 500 });
  }
}

/** Encodes the parameters that have a value, with the leading "?". */
export function queryString(parameters) {
  const text = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)).toString();
  return text && `?${text}`;
}

export const randomName = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

async function call(method, path, { query = {}, body, signal, headers = {} } = {}) {
  if (token.get()) headers.Authorization = `Bearer ${token.get()}`;
  if (body) headers['Content-Type'] = 'application/json';

  const timely = AbortSignal.any([signal, AbortSignal.timeout(patienceMs)].filter(Boolean));
  const response = await fetch(`api/v1/${path}${queryString(query)}`, { method, headers, signal: timely, body: JSON.stringify(body) }).catch(() => null);
  const reply = await response?.json().catch(() => null);
  signal?.throwIfAborted();
  if (response?.ok && reply) {
    if (reply.now) setNow(reply.now);
    return reply;
  }
  if (response?.status === 401) dispatchEvent(new Event('unauthorized'));
  if (reply?.error) throw new APIError(response.status, reply.error.code, reply.error.message);
  throw new APIError(0, 'unanswered', response?.ok === false ? `The bridge is not answering (status ${response.status}).` : 'The bridge is not answering.');
}

// The changes whose replies were lost, each with its Idempotency-Key. The same change gets the same key again.
const unanswered = new Map();

/** After this, the same change is a new one. */
export const forgetUnanswered = () => unanswered.clear();

/** Whether a change with this body may have been made already, so that checks against the present state would mislead. */
export const isRetry = (body) => [...unanswered.values()].some((attempt) => attempt.lost && attempt.body === JSON.stringify(body));

async function change(method, path, options = {}) {
  const name = JSON.stringify([method, path, options]);
  const attempt = unanswered.get(name) ?? { key: randomName(), body: JSON.stringify(options.body) };
  try {
    const reply = await call(method, path, { ...options, headers: { 'Idempotency-Key': attempt.key } });
    unanswered.delete(name);
    return reply;
  } catch (error) {
    if (error.mayPass) unanswered.set(name, { ...attempt, lost: attempt.lost || error.status === 0 });
    if (error.status === 0) error.message += ' It may have been done. Try again here: a repeat of what the bridge has finished does nothing.';
    throw error;
  }
}

// Ids travel as base64, since a browser rewrites the path segments "." and "..".
const scheduleAt = (id) => `schedules/${toBase64URL(id)}`;
const withID = (query) => ({ id_encoding: 'base64url', ...query });
const labelAt = (label) => `labels/${encodeURIComponent(label)}`;

export const api = {
  access: (signal) => call('GET', 'access', { signal }),
  stats: (signal) => call('GET', 'stats', { signal }),
  targets: (signal) => call('GET', 'targets', { signal }),
  steer: (target, body) => call('PUT', `targets/${encodeURIComponent(target)}`, { body }),
  schedules: (query, signal) => call('GET', 'schedules', { query, signal }),
  schedule: (id, signal) => call('GET', scheduleAt(id), { query: withID(), signal }),
  history: (id, cursor, signal) => call('GET', `${scheduleAt(id)}/history`, { query: withID({ cursor }), signal }),
  create: (body) => change('POST', 'schedules', { body }),
  preview: (body, signal) => call('POST', 'preview', { body, signal }),
  cancel: (id, revision) => change('DELETE', scheduleAt(id), { query: withID({ revision, wait: '5s' }) }),
  move: (id, body) => change('PATCH', scheduleAt(id), { query: withID(), body }),
  previewMove: (id, body) => call('PATCH', scheduleAt(id), { query: withID({ preview: true }), body }),
  countLabel: (label, signal) => call('GET', labelAt(label), { signal }),
  cancelLabel: (label) => change('DELETE', labelAt(label)),
  letters: (query, signal) => call('GET', 'dead-letters', { query, signal }),
  letter: (partition, offset, signal) => call('GET', `dead-letters/${Number(partition)}/${Number(offset)}`, { signal }),
  dismiss: (body) => change('POST', 'dead-letters/dismiss', { body }),
  replay: (body) => change('POST', 'dead-letters/replay', { body }),
  previewReplay: (body) => call('POST', 'dead-letters/preview', { body }),
};

/** Resolves to {schedule}, or to {absence}, which is what the server knows of the id. */
export async function lookUp(id, signal) {
  try {
    return { schedule: await api.schedule(id, signal) };
  } catch (error) {
    if (error.status === 404) return { absence: error.message };
    throw error;
  }
}
