// An id's events, as a timeline.
import { api } from './api.js';
import { inline } from './bytes.js';
import { now, sleep } from './clock.js';
import { h, patch } from './dom.js';
import { count, localTime } from './format.js';
import { badge, card, loading, muted, notice } from './parts.js';
import { time, timeAndDistance } from './times.js';

const [leastPauseMs, longestPauseMs] = [2000, 30_000];
// A search of a large topic takes seconds, so it is repeated rarely.
const pauseFactor = 15;

const occurrence = ({ target, due, run }) => due && [`${run > 1 ? `run ${count(run)}` : 'the message'} for ${target}, due `, time(due)];
const letterLink = ({ record }) => record && h('a', { href: `#/dead-letters/${record.split('/').slice(-2).join('/')}` }, 'See the letter');
const kinds = {
  delivered: ['Delivered', 'good', (event) => ['Kafka has ', occurrence(event), ', at ', inline(event.record), '.']],
  'dead-lettered': ['Dead-lettered', 'bad', (event) => [`The code is ${event.code}. `, letterLink(event)]],
  cancelled: ['Cancelled', '', (event) => ['It stopped ', occurrence(event), '. Nothing from then on is delivered.']],
  replaced: ['Replaced', '', (event) => ['A later request, such as a move, took the place of ', occurrence(event), '.']],
  'not-pending': ['Nothing to cancel', 'warn', () => 'A cancel came too late, or the id was unknown.'],
  uncertain: ['Uncertain', 'warn', () => 'A fault hides whether a cancel or a replacement was in time.'],
  ignored: ['Ignored', '', () => 'A repeated request changed nothing.'],
};

function entry(event) {
  const [name, tone, describe] = kinds[event.event] ?? [event.event, '', () => null];
  return h('li', { class: tone }, h('div', { class: 'row' }, badge(name, tone), timeAndDistance(event.at)),
    h('p', null, describe(event)), event.cause && h('small', { class: 'muted' }, 'By the request at ', inline(event.cause)));
}

/** Returns the element, and hurry(), which says that new events are likely. */
export function historyCard(id, signal) {
  const element = h('div', { id: 'history' }, card('History', null, loading()));
  // A fault may repeat an event, so they are kept by their text.
  const events = new Map();
  let oldest, warnings, trouble, loadedAt;
  let nextAt = 0;
  let hurried = 0;
  let searching = false;

  async function load(cursor) {
    try {
      const page = await api.history(id, cursor, signal);
      // A first page that does not reach the known events leaves a gap, which going on from it closes.
      const detached = !cursor && page.cursor && page.events.length > 0 && !events.has(JSON.stringify(page.events.at(-1)));
      if (cursor || detached || !oldest) oldest = page;
      for (const event of page.events) events.set(JSON.stringify(event), event);
      [warnings, trouble] = [page.warnings, null];
      if (!cursor) loadedAt = now();
    } catch (error) {
      trouble = error;
    }
  }

  async function lookFurther() {
    if (searching) return;
    searching = true;
    draw();
    await load(oldest.cursor);
    searching = false;
    draw();
  }

  function draw() {
    const sorted = [...events.values()].sort((a, b) => b.at.localeCompare(a.at));
    patch(element, card('History', loadedAt && muted(`as of ${localTime(loadedAt)}`),
      trouble && notice('warn', oldest ? 'This may be out of date' : 'The history cannot be shown', trouble.message),
      warnings?.map((warning) => notice('warn', null, warning)),
      sorted.length > 0 ? h('ol', { class: 'timeline' }, sorted.map(entry)) : oldest && muted(oldest.cursor ? 'No event so far.' : 'No event is recorded for this id.'),
      oldest?.cursor && h('div', { class: 'row spread' }, muted(oldest.since && ['Searched back to ', time(oldest.since)]),
        h('button', { type: 'button', 'aria-disabled': String(searching), onclick: lookFurther }, searching ? 'Searching…' : 'Look further back'))));
  }

  async function follow() {
    for (; !signal.aborted; await sleep(leastPauseMs)) {
      const began = Date.now();
      if ((document.hidden && oldest) || (hurried-- <= 0 && !trouble && began < nextAt)) continue;
      await load();
      draw();
      nextAt = Date.now() + Math.min(longestPauseMs, pauseFactor * (Date.now() - began));
    }
  }
  follow();
  // Twice, since an event may take over a second.
  return { element, hurry: () => { hurried = 2; } };
}
