// The dialogs that deal with dead letters.
import { api } from './api.js';
import { inline } from './bytes.js';
import { confirm } from './dialog.js';
import { h, show } from './dom.js';
import { count, plural } from './format.js';
import { checkbox, field, parseHeaderLines } from './forms.js';
import { badge, notice, toast } from './parts.js';

const batchSize = 1000;
const shownValues = 10;
// What this tab has done to letters, for the lists that were loaded before.
const states = new Map();

export const nameOf = ({ partition, offset }) => `${partition}/${offset}`;
const keyOf = (letter) => `${nameOf(letter)} ${letter.at}`;
export const stateOf = (letter) => states.get(keyOf(letter)) ?? letter.state;
export const stateBadge = (letter) => ({ replayed: badge('Replayed', 'good'), dismissed: badge('Dismissed') })[stateOf(letter)] ?? null;

/** Calls work(refs, batch) from the oldest letters, so that requests for one key keep their order. */
async function inBatches(letters, progress, work) {
  const sorted = letters.toSorted((a, b) => a.partition - b.partition || a.offset - b.offset);
  for (let at = 0; at < sorted.length; at += batchSize) {
    if (sorted.length > batchSize) progress(`Working… ${count(at)} of ${count(sorted.length)}`);
    const batch = sorted.slice(at, at + batchSize);
    await work(batch.map(({ partition, offset }) => ({ partition, offset })), batch);
  }
}

/**
 * Works on the set of letters that are left, and takes out those that are dealt with, so that the next press has only the others.
 * send(refs) resolves to the API's results. report(results, letters) gets those that succeeded, even if the work then fails.
 */
async function deal(left, progress, send, report) {
  const asked = [...left];
  const [done, failed] = [[], []];
  try {
    await inBatches(asked, progress, async (refs, batch) => {
      (await send(refs)).results.forEach((result, index) => {
        if (result.error) return void failed.push(result);
        states.set(keyOf(batch[index]), result.state);
        left.delete(batch[index]);
        done.push(result);
      });
    });
  } finally {
    report(done, asked.filter((letter) => !left.has(letter)));
  }
  if (failed.length === 0) return;
  const [{ error }] = failed;
  throw new Error(asked.length === 1 ? error.message : `${count(failed.length)} of ${count(asked.length)} failed, and are left. Letter ${nameOf(failed[0])}: ${error.message}`);
}

function reportReplay(results) {
  const skipped = results.filter((result) => result.skipped).length;
  if (results.length > skipped) toast(`Replayed ${plural(results.length - skipped, 'dead letter')}.`);
  if (skipped > 0) toast(`Skipped ${plural(skipped, 'dead letter')} that had been dealt with.`);
  for (const [warning, same] of Map.groupBy(results.filter((result) => result.warning), (result) => result.warning)) {
    toast(`${plural(same.length, 'letter')}, such as ${nameOf(same[0])}: ${warning}`, 'warn');
  }
}

/** Resolves to the values that the corrections would overwrite, of the headers in which the letters differ. */
async function differingValues(letters, headers, progress) {
  const found = new Map();
  await inBatches(letters, progress, async (refs) => {
    for (const overwrite of (await api.previewReplay({ letters: refs, headers })).overwrites) {
      const key = JSON.stringify([overwrite.name, overwrite.value]);
      found.set(key, { ...overwrite, letters: overwrite.letters + (found.get(key)?.letters ?? 0) });
    }
  });
  return [...Map.groupBy(found.values(), ({ name }) => name).values()].filter((values) => values.length > 1).flat();
}

/** Calls handled(letters) with those that were sent or skipped. The others stay in the dialog, to be fixed. */
export function askToReplay(letters, handled) {
  const known = letters.every((letter) => stateOf(letter) !== 'unknown');
  const left = new Set(letters);
  const differences = h('div', { class: 'stack', role: 'status' });
  let vetted = '';

  async function vet(text, headers, progress) {
    const values = left.size > 1 && headers.length > 0 ? await differingValues([...left], headers, progress) : [];
    vetted = text;
    show(differences, values.length > 0 && [
      notice('warn', 'These letters have different values', [
        values.slice(0, shownValues).map(({ name, value, letters: number }) => h('p', null, inline(name), ': ', inline(value, 80), ` in ${plural(number, 'letter')}`)),
        values.length > shownValues && `and ${count(values.length - shownValues)} more`]),
      checkbox('overwrite', 'Overwrite them all', { required: true })]);
    return values.length === 0;
  }

  confirm({
    title: `Replay ${plural(letters.length, 'dead letter')}?`,
    content: [
      h('p', null, 'Each goes to the request topic as a new request, so delay-for counts from now. ',
        known ? 'A letter that has been replayed or dismissed is skipped.' : 'It is not known which have been replayed, and replaying one twice delivers it twice.'),
      field('Corrected headers', h('textarea', { name: 'headers', rows: 3, spellcheck: 'false', placeholder: 'delay-for: 30s' }),
        'One name: value on each line. A name with no value removes that header.'),
      letters.some(stateBadge) && checkbox('force', 'Send those too, even if that delivers them twice'),
      differences,
    ],
    oninput({ target }) {
      if (target.name !== 'headers') return;
      vetted = '';
      show(differences);
    },
    verb: 'Replay',
    async action(fields, progress) {
      const headers = parseHeaderLines(fields.headers).map(({ name, value }) => ({ name, value: value || null }));
      if (fields.headers !== vetted && !await vet(fields.headers, headers, progress)) return false;
      return deal(left, progress, (refs) => api.replay({ letters: refs, headers, skip_replayed: known && !fields.force }), (results, done) => {
        reportReplay(results);
        handled(done);
      });
    },
  });
}

export function askToDismiss(letters, handled) {
  const left = new Set(letters);
  function report(results, done) {
    const dismissed = results.filter((result) => result.state === 'dismissed').length;
    if (dismissed > 0) toast(`Dismissed ${plural(dismissed, 'dead letter')}.`);
    if (results.length > dismissed) toast(`Left ${plural(results.length - dismissed, 'dead letter')} that had been replayed.`);
    handled(done);
  }
  confirm({
    title: `Dismiss ${plural(letters.length, 'dead letter')}?`,
    content: h('p', null, 'A dismissed letter no longer shows among the open ones. It stays in its topic, and can still be replayed.'),
    verb: 'Dismiss',
    action: (_, progress) => deal(left, progress, (refs) => api.dismiss({ letters: refs }), report),
  });
}
