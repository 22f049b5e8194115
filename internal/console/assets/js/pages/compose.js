import { api } from '../api.js';
import { inline } from '../bytes.js';
import { h, show } from '../dom.js';
import { localZone } from '../format.js';
import {
  card, confirm, dueTimes, field, heading, input, muted, notice, parseHeaderLines, scheduleURL, select, submitting, toast, zoneNote,
} from '../parts.js';
import { settle } from './schedule.js';

const typingPauseMs = 200;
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
  const { start, repeat, headers, ...fields } = Object.fromEntries(new FormData(form));
  return { ...Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== '')), headers: parseHeaderLines(headers) };
}

function previewer(form, output, signal) {
  let timer;
  let latest = 0;
  async function preview() {
    const turn = ++latest;
    let content = muted(previewHint);
    try {
      const { value, ...request } = requestOf(form);
      if (request.target && (request.for || request.until || request.every || request.cron)) {
        const { now, next, loop } = await api.preview(request, signal);
        content = [loop && h('p', null, `Repeats ${loop.description}.`), dueTimes(next, now)];
      }
    } catch (error) {
      content = notice('warn', null, error.message);
    }
    if (turn === latest) show(output, content);
  }
  return () => {
    clearTimeout(timer);
    timer = setTimeout(preview, typingPauseMs);
  };
}

async function send(request, replaced) {
  const { id, next, now } = await api.create(request);
  toast('The request was sent.');
  if (Date.parse(next[0]) - Date.parse(now) < 1000) {
    location.hash = '#/schedules';
    return;
  }
  await settle(id, (current) => current && current.revision !== replaced?.revision);
  location.hash = scheduleURL(id);
}

export function composePage({ root, signal }) {
  const problem = h('div');
  const times = h('div', { class: 'stack', id: 'preview', 'aria-live': 'polite' }, muted(previewHint));
  const submit = submitting(problem, async () => {
    const request = requestOf(form);
    const replaced = request.id && await api.schedule(request.id).catch(() => null);
    if (!replaced) return send(request);
    confirm({
      title: 'Replace the pending schedule?',
      content: h('p', null, inline(request.id), ` is pending for ${replaced.target}. This request takes its place.`),
      verb: 'Replace',
      danger: true,
      action: () => send(request, replaced),
    });
  });
  const form = h('form', { class: 'columns wide-first', onsubmit: submit },
    h('div', { class: 'stack' },
      card('Where', null, h('div', { class: 'fields' },
        field('Target topic', input('target', { required: true })),
        field('Id', input('id', { placeholder: 'optional' }), 'Your name for it, to cancel it by'),
        field('Partition', input('partition', { placeholder: 'by key', inputmode: 'numeric' })))),
      card('When', null, timingFields()),
      card('Message', null,
        field('Key', input('key', { placeholder: 'null' })),
        field('Value', h('textarea', { name: 'value', rows: 4, spellcheck: 'false', placeholder: 'null' })),
        field('Headers', h('textarea', { name: 'headers', rows: 2, spellcheck: 'false', placeholder: 'name: value' }), 'One on each line'))),
    card('Due times', zoneNote(), times, problem, h('button', { class: 'primary' }, 'Schedule')));

  form.addEventListener('change', () => showApplicable(form));
  form.addEventListener('input', previewer(form, times, signal));
  showApplicable(form);
  show(root, heading('New schedule'), form);
  form.elements.target.focus();
}
