// The dialogs that act on one pending schedule. Each names the revision that the page showed, so it cannot harm a replacement.
import { api, isRetry, lookUp } from './api.js';
import { inline } from './bytes.js';
import { sleep } from './clock.js';
import { confirm } from './dialog.js';
import { h } from './dom.js';
import { duration, localTime, localZone, weekday } from './format.js';
import { checkbox, field, fieldsOf, inFormWords, input, previewing, select } from './forms.js';
import { facts, notice, toast } from './parts.js';
import { time, timeAndDistance } from './times.js';

const settleMs = 3000;
const moveLabels = { 'delay-for': 'Wait', 'delay-until': 'Time', 'delay-end': 'The loop’s end' };

/** A change goes through Kafka, so it shows a moment later. This waits for that, within reason, and resolves to whether it did. */
export async function settle(id, changed) {
  for (const deadline = Date.now() + settleMs; Date.now() < deadline; await sleep(100)) {
    const found = await lookUp(id, AbortSignal.timeout(settleMs)).catch(() => null);
    if (found && changed(found.schedule)) return true;
  }
  return false;
}

/** Shows a request's warning, if it has one, and returns its receipt. */
export function heed(receipt) {
  if (receipt.warning) toast(receipt.warning, 'warn');
  return receipt;
}

export const isAtOnce = ({ next, now }) => Date.parse(next[0]) - Date.parse(now) < 1000;

export function askToDeliver({ id, target, next, revision }, update) {
  const repeats = next.length > 1;
  confirm({
    title: 'Deliver it now?',
    content: h('p', null, repeats
      ? `One extra copy goes to ${target} now, under an id of its own. The loop keeps all its occurrences.`
      : `It goes to ${target} now instead of at its due time.`),
    verb: 'Deliver now',
    async action() {
      heed(await api.move(id, { now: true, revision }));
      const { targets = [] } = await api.targets().catch(() => ({}));
      const subject = repeats ? 'An extra copy' : 'It';
      if (targets.some((other) => other.target === target && other.paused)) toast(`${subject} is due now, but waits, since ${target} is paused.`, 'warn');
      else if (repeats || await settle(id, (current) => !current)) toast(`${subject} is on its way to ${target}.`);
      else toast(`It is due now, but has not gone yet. The Targets page says what ${target} waits for.`, 'warn');
      await update();
    },
  });
}

export function askToMove({ id, due, loop, next, revision }, update) {
  const newTime = h('div', { id: 'preview', 'aria-live': 'polite' });
  const atOnce = checkbox('past', 'That time is not in the future. Deliver it at once');
  const moveOf = ({ how, when }) => ({ [how]: when, timezone: localZone, revision });
  const reword = (message) => inFormWords(message, moveLabels);
  atOnce.hidden = true;

  async function preview(fields) {
    const plan = await api.previewMove(id, moveOf(fields));
    const shift = Date.parse(plan.next[0]) - Date.parse(due);
    atOnce.hidden = !isAtOnce(plan);
    if (shift === 0) throw new Error(`That changes nothing: it would still be due at ${localTime(due)}${loop?.cron ? ', the first match of its cron from that time' : ''}.`);
    return facts([['Will be due', [`${weekday(plan.next[0])} `, time(plan.next[0]), ` (${duration(Math.abs(shift))} ${shift > 0 ? 'later' : 'earlier'})`]]]);
  }

  const form = confirm({
    title: 'Move to another time',
    content: [
      facts([['Is due', [`${weekday(due)} `, timeAndDistance(due)]]]),
      h('div', { class: 'fields' },
        field('Move it', select('how', [['later_by', 'Later by'], ['for', 'To a wait from now'], ['until', 'To a time']])),
        field('Wait or time', input('when', { required: true }), `Such as 90m, or 2030-01-31 09:00 in ${localZone}`)),
      newTime, atOnce,
      next.length > 1 && notice('', null, `${loop.cron
        ? 'The loop goes on at its first match from that time.'
        : 'The later occurrences move along with the next, and their waits stay as they are.'} Its count and its end still hold, but delayed-run counts from 1 again.`),
    ],
    oninput: previewing(newTime, async () => fieldsOf(form).when && preview(fieldsOf(form)), reword),
    verb: 'Move',
    reword,
    async action(fields) {
      if (!isRetry(moveOf(fields))) await preview(fields);
      if (!atOnce.hidden && !fields.past) throw new Error('Give a later time, or tick the box to deliver it at once.');
      const receipt = heed(await api.move(id, moveOf(fields)));
      await settle(id, (current) => current?.revision !== revision);
      toast(`Moved from ${localTime(due)} to ${localTime(receipt.next[0])}.`);
      await update();
    },
  });
}

const verdicts = {
  cancelled: ({ due }) => [`Cancelled. The message due at ${localTime(due)} will not be delivered, nor any later one.`],
  'not-pending': () => ['The cancel came too late, and stopped nothing. The history says what happened.', 'warn'],
  uncertain: () => ['A fault hides whether the cancel was in time. Look in the target topic.', 'warn'],
};

export function askToCancel({ id, target, due, revision }, update) {
  // Checking the revision needs Redis and a short backlog, and the cancel itself neither.
  const unchecked = checkbox('unchecked', 'Cancel without the check, even if it has been replaced since this page showed it');
  unchecked.hidden = true;
  confirm({
    title: 'Cancel this schedule?',
    content: [h('p', null, 'This stops ', inline(id), ` for ${target}, due `, time(due), ', unless it has gone by now. It cannot be undone.'), unchecked],
    verb: 'Cancel the schedule',
    danger: true,
    async action(fields) {
      try {
        const { result, event } = heed(await api.cancel(id, fields.unchecked ? null : revision));
        if (result) toast(...verdicts[result](event));
      } catch (error) {
        if (error.code === 'unavailable') unchecked.hidden = false;
        if (error.status !== 404) throw error;
        toast('Nothing was cancelled: it is no longer pending. The history says what happened.', 'warn');
      }
      await update();
    },
  });
}
