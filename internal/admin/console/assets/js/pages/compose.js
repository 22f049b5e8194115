import { heed, isAtOnce, settle } from '../actions.js';
import { api, isRetry, lookUp, randomName } from '../api.js';
import { inline } from '../bytes.js';
import { confirm } from '../dialog.js';
import { h, show } from '../dom.js';
import { localZone } from '../format.js';
import { checkbox, field, fieldsOf, inFormWords, input, parseHeaderLines, previewing, select, submitting } from '../forms.js';
import { card, empty, heading, muted, notice, scheduleURL, toast } from '../parts.js';
import { dueTimes, timeAndDistance, zoneNote } from '../times.js';

const previewHint = 'Give a target and a time to see when it is delivered.';

/** Marks a field that applies only while the named choice has one of the values. */
function onlyIf(choice, values, element) {
  Object.assign(element.dataset, { choice, values: values.join(' ') });
  return element;
}

function showApplicable(form) {
  for (const element of form.querySelectorAll('[data-choice]')) {
    element.hidden = !element.dataset.values.split(' ').includes(form.elements[element.dataset.choice].value);
    element.querySelector('[name]').disabled = element.hidden;
  }
}

function timingFields() {
  const loops = ['every', 'cron'];
  return [
    h('div', { class: 'fields' },
      field('First due', select('start', [['for', 'After a wait'], ['until', 'At a time']])),
      onlyIf('start', ['for'], field('Wait', input('for', { placeholder: '30m' }), 'A loop may leave it empty')),
      onlyIf('start', ['until'], field('Time', input('until', { placeholder: '2030-01-31 09:00' }))),
      field('Repeat', select('repeat', [['once', 'Never'], ['every', 'At an interval'], ['cron', 'By the calendar']]))),
    h('div', { class: 'fields' },
      onlyIf('repeat', ['every'], field('Every', input('every', { placeholder: '5m', required: true }))),
      onlyIf('repeat', ['every'], field('Backoff', input('backoff', { placeholder: 'none' }), 'A factor such as 2, or power')),
      onlyIf('repeat', ['every'], field('Longest wait', input('max_interval', { placeholder: '24h' }), 'Under backoff')),
      onlyIf('repeat', ['cron'], field('Cron', input('cron', { placeholder: '0 9 * * MON-FRI', required: true }))),
      onlyIf('repeat', loops, field('Times in all', input('times', { placeholder: 'no limit', inputmode: 'numeric' }))),
      onlyIf('repeat', loops, field('End', input('end', { placeholder: 'never' }))),
      onlyIf('repeat', loops, field('If missed', select('missed', [['', 'Default'], ['once', 'Make up for one'], ['all', 'Make up for all']]))),
      field('Time zone', input('timezone', { value: localZone })),
      field('Jitter', input('jitter', { placeholder: 'none' }))),
  ];
}

function requestOf(form) {
  const { start, repeat, headers, ...fields } = fieldsOf(form);
  return { ...Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== '')), headers: parseHeaderLines(headers) };
}

/** The label of each field, by the header that it sets. */
function labelsOf(form) {
  return Object.fromEntries([...form.querySelectorAll('.field')].map((label) => [`delay-${label.control.name.replaceAll('_', '-')}`, label.firstChild.textContent]));
}

/** Resolves to what has to be confirmed before the request is sent, and to the schedule that it would replace. */
async function vet({ value, ...request }, ownID) {
  const { next, now } = await api.preview(request);
  const { schedule: replaced, error } = ownID ? await lookUp(ownID).catch((failure) => ({ error: failure })) : {};
  const doubts = [
    Date.parse(next[0]) < Date.parse(now) - 1000 && ['Its time, ', timeAndDistance(next[0]), ', is past, so it is delivered at once.'],
    isAtOnce({ next, now }) && /[-−]/.test(request.for ?? '') && ['Its wait is negative, so it is delivered at once.'],
    replaced && [inline(ownID), ` is pending for ${replaced.target}. This request takes its place`, (request.action || request.unique_for) && ', unless it is ignored as a repeat', '.'],
    error && ['It is not known whether ', inline(ownID), ` is pending. If so, this request takes its place. (${error.message})`],
  ];
  return { doubts: doubts.filter(Boolean), replaced };
}

export function composePage({ root, signal, mayChange }) {
  if (!mayChange) return show(root, empty('This token may only look', 'Sign in with BRIDGE_API_TOKEN to schedule a message.'));

  const status = h('div');
  const times = h('div', { class: 'stack', id: 'preview', 'aria-live': 'polite' }, muted(previewHint));
  const reword = (message) => inFormWords(message, labelsOf(form));
  // One for the whole draft, so that a second try replaces the first if that did arrive.
  const draftID = `console-${randomName()}`;

  async function send(request, replaced) {
    const receipt = heed(await api.create(request));
    toast('The request was sent.');
    if (!isAtOnce(receipt)) await settle(receipt.id, (current) => current && current.revision !== replaced?.revision);
    if (!signal.aborted) location.hash = scheduleURL(receipt.id);
  }

  async function submit() {
    const request = requestOf(form);
    const ownID = request.id;
    if (!request.action && !request.unique_for) request.id ??= draftID;
    const { doubts = [], replaced } = isRetry(request) ? {} : await vet(request, ownID);
    if (doubts.length === 0) return send(request, replaced);
    if (signal.aborted) throw new Error('The request was not sent, since it needed a confirmation and its page was left.');
    confirm({
      title: 'Send it all the same?',
      content: doubts.map((doubt) => h('p', null, doubt)),
      verb: replaced ? 'Replace' : 'Send',
      danger: true,
      reword,
      action: () => send(request, replaced),
    });
  }

  async function preview() {
    const { value, ...request } = requestOf(form);
    if (!request.target || !(request.for || request.until || request.every || request.cron)) return muted(previewHint);
    const plan = await api.preview(request, signal);
    return [plan.warnings?.map((text) => notice('warn', null, reword(text))), plan.loop && h('p', null, `Repeats ${plan.loop.description}.`), dueTimes(plan, plan.now)];
  }

  const form = h('form', { class: 'columns wide-first', onsubmit: submitting(status, submit, reword), oninput: previewing(times, preview, reword), onchange: () => showApplicable(form) },
    h('div', { class: 'stack' },
      card('Where', null, h('div', { class: 'fields' },
        field('Target topic', input('target', { required: true })),
        field('Id', input('id', { placeholder: 'optional' }), 'Your name for it, to cancel it by'),
        field('Labels', input('label', { placeholder: 'tenant:9, user:42' }), 'To list and cancel several by'),
        field('Partition', input('partition', { placeholder: 'by key', inputmode: 'numeric' })))),
      card('When', null, timingFields()),
      card('If it is late or repeated', null,
        h('div', { class: 'fields' },
          field('Expire after', input('expire_after', { placeholder: 'never' }), 'Any later, and it becomes a dead letter'),
          field('Unique for', input('unique_for', { placeholder: 'not unique' }), 'Repeats for the id are ignored for this long')),
        checkbox('action', 'Ensure: change nothing if the id has this schedule already', { value: 'ensure' })),
      card('Message', null,
        field('Key', input('key', { placeholder: 'null' })),
        field('Value', h('textarea', { name: 'value', rows: 4, spellcheck: 'false', placeholder: 'null' })),
        field('Headers', h('textarea', { name: 'headers', rows: 2, spellcheck: 'false', placeholder: 'name: value' }), 'One on each line'))),
    card('Due times', zoneNote(), times, status, h('button', { class: 'primary' }, 'Schedule')));

  showApplicable(form);
  show(root, heading('New schedule'), form);
  form.elements.target.focus();
}
