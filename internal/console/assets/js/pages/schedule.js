import { api, queryString } from '../api.js';
import { fromBase64URL, inline, visible } from '../bytes.js';
import { h, show } from '../dom.js';
import { count, localZone } from '../format.js';
import {
  card, confirm, dueTimes, empty, facts, field, heading, input, messageCards, notice, scheduleURL, select, timeAndSpan, toast, zoneNote,
} from '../parts.js';
import { kindBadges } from './schedules.js';

const settleMs = 3000;

/** Resolves to {schedule}, or to {absence}, which is what the server knows of the id. */
async function lookUp(id, signal) {
  try {
    return { schedule: await api.schedule(id, signal) };
  } catch (error) {
    if (error.status === 404) return { absence: error.message };
    throw error;
  }
}

/** A change goes through Kafka, so it shows a moment later. This waits for that, within reason. */
export async function settle(id, changed) {
  for (const deadline = Date.now() + settleMs; Date.now() < deadline;) {
    if (changed(await api.schedule(id).catch(() => null))) return;
    await new Promise((resume) => setTimeout(resume, 100));
  }
}

/** Goes to the schedule with exactly this id, or else to those that start with it. */
export async function findPage({ root, query: { id }, signal }) {
  const { schedule, absence } = await lookUp(id, signal);
  if (schedule) return location.replace(scheduleURL(id));
  const page = await api.schedules({ id_prefix: id, limit: 1 }, signal);
  if (page.schedules.length > 0) return location.replace(`#/schedules${queryString({ id_prefix: id })}`);
  show(root, notPending(id, absence, page.cursor && h('a', { class: 'button', href: `#/schedules${queryString({ id_prefix: id })}` }, 'Search ids that start with it')));
}

function notPending(id, absence, otherSearch) {
  return h('section', { class: 'card' }, empty('Not pending', [visible(absence), '.'],
    typeof id === 'string' && h('a', { class: 'button', href: `#/dead-letters${queryString({ id })}` }, 'Look in the dead letters'),
    otherSearch || h('a', { class: 'button', href: '#/schedules' }, 'All schedules')));
}

export async function schedulePage({ root, params, signal, reload }) {
  const id = fromBase64URL(params[0]);
  const { schedule, absence } = await lookUp(id, signal);
  if (!schedule) return show(root, notPending(id, absence));

  const { now, loop, last_error: lastError } = schedule;
  const when = (instant) => timeAndSpan(instant, now);
  show(root,
    heading(inline(id), !schedule.dead_letter && actions(schedule, reload)),
    lastError && notice('warn', 'The last attempt failed, and it will be tried again', lastError),
    schedule.dead_letter && notice('bad', null, 'This is a dead letter on its way to the dead-letter topic. It can be replayed from there.'),
    h('div', { class: 'columns wide-first' },
      h('div', { class: 'stack' },
        card('Schedule', h('div', { class: 'row' }, kindBadges(schedule)), facts([
          ['Target', [h('a', { href: `#/schedules${queryString({ target: schedule.target })}` }, schedule.target),
            'partition' in schedule && `, partition ${schedule.partition}`]],
          ['Due', when(schedule.due)],
          [lastError ? 'Next attempt' : 'With jitter', schedule.fires_at !== schedule.due && when(schedule.fires_at)],
          ['Repeats', loop?.description],
          ['Left', loop?.times && `${count(loop.times - schedule.run + 1)} of ${count(loop.times)}`],
          ['Ends', loop?.end && when(loop.end)],
          ['If missed', loop && (loop.missed === 'all' ? 'every occurrence is made up for' : 'one occurrence is made up for')],
          ['Jitter', schedule.jitter && `up to ${schedule.jitter}`],
          ['Requested', when(schedule.requested_at)],
          ['Source', inline(schedule.source)],
        ])),
        messageCards(schedule)),
      card('Next due times', zoneNote(), dueTimes(schedule.next, now))));
}

function actions({ id, target, loop, next, revision }, reload) {
  async function done(message) {
    await settle(id, (current) => current?.revision !== revision);
    toast(message);
    reload();
  }
  const repeats = next.length > 1;

  const deliver = () => confirm({
    title: 'Deliver it now?',
    content: h('p', null, repeats
      ? `One extra copy goes to ${target} now, under an id of its own. The loop keeps all its occurrences.`
      : `It goes to ${target} now instead of at its due time.`),
    verb: 'Deliver now',
    async action() {
      await api.move(id, { now: true, revision });
      if (repeats) toast(`An extra copy is on its way to ${target}.`);
      else await done(`It is on its way to ${target}.`);
    },
  });

  const move = () => confirm({
    title: 'Move to another time',
    content: [
      h('div', { class: 'fields' },
        field('Due', select('start', [['for', 'After a wait from now'], ['until', 'At a time']])),
        field('Wait or time', input('when', { required: true }), `Such as 90m, or 2030-01-31 09:00 in ${localZone}`)),
      repeats && notice('', null, `${loop.cron
        ? 'The loop goes on at its first match from that time.'
        : 'The later occurrences move along with the next, and their waits stay as they are.'} Its count and its end still hold, but delayed-run counts from 1 again.`),
    ],
    verb: 'Move',
    async action({ start, when }) {
      await api.move(id, { [start]: when, timezone: localZone, revision });
      await done('The move was sent.');
    },
  });

  const cancel = () => confirm({
    title: 'Cancel this schedule?',
    content: h('p', null, repeats ? 'No more occurrences of ' : '', inline(id), repeats ? ' will be delivered.' : ' will not be delivered.', ' This cannot be undone.'),
    verb: 'Cancel the schedule',
    danger: true,
    async action() {
      await api.cancel(id);
      await done('The cancel was sent.');
    },
  });

  return [
    h('button', { type: 'button', id: 'deliver', onclick: deliver }, 'Deliver now'),
    h('button', { type: 'button', id: 'move', onclick: move }, 'Move'),
    h('button', { type: 'button', id: 'cancel', class: 'danger', onclick: cancel }, 'Cancel'),
  ];
}
