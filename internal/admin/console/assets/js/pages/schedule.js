// One id: its schedule if that is pending, and its history.
import { askToCancel, askToDeliver, askToMove } from '../actions.js';
import { api, lookUp, queryString } from '../api.js';
import { fromBase64URL, inline } from '../bytes.js';
import { h, show } from '../dom.js';
import { count } from '../format.js';
import { historyCard } from '../history.js';
import { live } from '../live.js';
import { card, empty, facts, heading, messageCards, notice, scheduleURL } from '../parts.js';
import { dueTimes, prose, timeAndDistance, zoneNote } from '../times.js';
import { kindBadges, labelLinks } from './schedules.js';

const shownRelatives = 5;

export function schedulePage({ root, params, signal, mayChange }) {
  const id = fromBase64URL(params[0]);
  if (!id) return show(root, empty('This link is damaged', 'It may have been cut short. Find the schedule by its id.'));

  const relatives = h('div');
  const history = historyCard(id, signal);
  let firstRevision, lastSeen;
  let searched = false;
  function draw({ schedule, absence }) {
    const seen = absence ?? schedule.revision;
    if (seen !== lastSeen) history.hurry();
    lastSeen = seen;
    if (!schedule) {
      if (!searched && typeof id === 'string') relativesCard(id, signal).then((found) => show(relatives, found), () => { searched = false; });
      searched = true;
      return [heading(inline(id)), notPending(id, absence)];
    }
    firstRevision ??= schedule.revision;
    return [
      heading(inline(id), mayChange && !schedule.dead_letter && actions(schedule, page.update)),
      schedule.revision !== firstRevision && notice('', null, 'A newer request has replaced the schedule that this page first showed.'),
      details(schedule),
    ];
  }
  const page = live(signal, () => lookUp(id, signal), draw);
  show(root, page.element, history.element, relatives);
}

function notPending(id, absence) {
  // The server's last words point to the history, which is just below.
  return card('Not pending', null, h('p', { class: 'wrap' }, prose(absence.replace(/\. Its history says what happened: see [^"]*$/, '')), '.'),
    typeof id === 'string' && h('a', { href: `#/dead-letters${queryString({ id, state: 'any' })}` }, 'Look in the dead letters'));
}

async function relativesCard(id, signal) {
  const twin = /^".+"$/s.test(id) ? id.slice(1, -1) : `"${id}"`;
  const [{ schedule }, page] = await Promise.all([lookUp(twin, signal), api.schedules({ id_prefix: id, limit: shownRelatives }, signal)]);
  const found = [schedule, ...page.schedules].filter((other) => other && other.id !== id);
  return (found.length > 0 || Boolean(page.cursor)) && card('Other ids like it that are pending', null,
    found.map((other) => h('a', { href: scheduleURL(other.id) }, inline(other.id))),
    h('a', { id: 'by-prefix', href: `#/schedules${queryString({ id_prefix: id })}` }, 'Search all ids that start with it'));
}

function details(schedule) {
  const { loop, last_error: lastError } = schedule;
  return [
    lastError && notice('warn', 'The last attempt failed, and it will be tried again', lastError),
    schedule.dead_letter && notice('bad', null, 'This is a dead letter on its way to the dead-letter topic. It can be replayed from there.'),
    h('div', { class: 'columns wide-first' },
      h('div', { class: 'stack' },
        card('Schedule', h('div', { class: 'row' }, kindBadges(schedule)), facts([
          ['Target', [h('a', { href: `#/schedules${queryString({ target: schedule.target })}` }, schedule.target),
            'partition' in schedule && `, partition ${schedule.partition}`]],
          ['Due', timeAndDistance(schedule.due)],
          [lastError ? 'Next attempt' : 'With jitter', schedule.fires_at !== schedule.due && timeAndDistance(schedule.fires_at)],
          ['Repeats', loop?.description],
          ['Left', loop?.times && `${count(loop.times - schedule.run + 1)} of ${count(loop.times)}`],
          ['Ends', loop?.end && timeAndDistance(loop.end)],
          ['If missed', loop && (loop.missed === 'all' ? 'every occurrence is made up for' : 'one occurrence is made up for')],
          ['Jitter', schedule.jitter && `up to ${schedule.jitter}`],
          ['Expires', schedule.expire_after && `if it is ${schedule.expire_after} late`],
          ['Labels', labelLinks(schedule)],
          ['Requested', timeAndDistance(schedule.requested_at)],
          ['Source', inline(schedule.source)],
        ])),
        messageCards(schedule)),
      card('Next due times', zoneNote(), dueTimes(schedule))),
  ];
}

function actions(schedule, update) {
  return [
    h('button', { type: 'button', id: 'deliver', onclick: () => askToDeliver(schedule, update) }, 'Deliver now'),
    h('button', { type: 'button', id: 'move', onclick: () => askToMove(schedule, update) }, 'Move'),
    h('button', { type: 'button', id: 'cancel', class: 'danger', onclick: () => askToCancel(schedule, update) }, 'Cancel'),
  ];
}
