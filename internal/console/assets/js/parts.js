// Pieces that several pages share.
import { block, inline, toBase64URL, visible } from './bytes.js';
import { h, show } from './dom.js';
import { localTime, localZone, relative } from './format.js';

export const scheduleURL = (id) => `#/schedules/${toBase64URL(id)}`;

export const heading = (title, ...actions) => h('div', { class: 'row spread' }, h('h1', null, title), h('div', { class: 'row' }, actions));
export const badge = (text, tone = '') => h('span', { class: `badge ${tone}` }, text);
export const muted = (...text) => h('span', { class: 'muted' }, text);
export const time = (instant) => h('time', { class: 'nowrap', datetime: instant, title: instant }, localTime(instant));
export const timeAndSpan = (instant, now) => [time(instant), ' ', h('span', { class: 'muted nowrap' }, relative(instant, now))];
export const zoneNote = () => muted(`Times are in ${localZone}`);

export function card(title, aside, ...content) {
  return h('section', { class: 'card' }, h('div', { class: 'row spread' }, h('h2', null, title), aside), content);
}

export function notice(tone, title, text) {
  return h('div', { class: `notice ${tone}` }, title && h('strong', null, title), typeof text === 'string' ? visible(text) : text);
}

export const alert = (text) => h('div', { role: 'alert' }, notice('bad', null, text));

export function empty(title, text, ...actions) {
  return h('div', { class: 'empty' }, h('strong', null, title), text && h('p', null, text), actions.length > 0 && h('div', { class: 'row' }, actions));
}

export const loading = () => h('div', { class: 'empty', role: 'status' }, h('div', { class: 'spinner' }), 'Loading…');

export function failure(error, retry) {
  return h('div', { role: 'alert' }, empty('This could not be loaded', error.message, h('button', { type: 'button', onclick: retry }, 'Try again')));
}

/** A description list of [name, value] pairs. Those with no value are left out. */
export function facts(pairs) {
  return h('dl', { class: 'facts' }, pairs.filter(([, value]) => value).map(([name, value]) => [h('dt', null, name), h('dd', null, value)]));
}

/** A column is {title, cell(item), class, head}, where head is shown in place of the title. */
export function table(columns, items) {
  return h('table', null,
    h('thead', null, h('tr', null, columns.map((column) => h('th', { scope: 'col', class: column.class }, column.head ?? column.title)))),
    h('tbody', null, rows(columns, items)));
}

export function rows(columns, items) {
  return items.map((item) => h('tr', null, columns.map((column) =>
    h('td', { class: column.class, 'data-label': column.title }, h('div', null, column.cell(item))))));
}

export function field(label, control, hint) {
  return h('label', { class: 'field' }, h('span', null, label), control, hint && h('small', null, hint));
}

export const input = (name, attributes) => h('input', { name, autocomplete: 'off', spellcheck: 'false', ...attributes });

/** Options are [value, label] pairs. */
export function select(name, options, chosen) {
  return h('select', { name }, options.map(([value, label]) => h('option', { value, selected: value === chosen }, label)));
}

/** Reads "name: value" lines into the API's headers. */
export function parseHeaderLines(text) {
  return text.split('\n').filter((line) => line.trim()).map((line) => {
    const colon = line.indexOf(':');
    if (colon < 1) throw new Error(`Write the header "${line}" as name: value.`);
    return { name: line.slice(0, colon).trim(), value: line.slice(colon + 1).trim() };
  });
}

export function dueTimes(instants, now) {
  return h('ol', { class: 'times' }, instants.map((instant) => h('li', { class: 'row spread' }, time(instant), muted(relative(instant, now)))));
}

export function messageCards({ key, headers, value }) {
  const columns = [{ title: 'Name', class: 'third', cell: (header) => inline(header.name) }, { title: 'Value', cell: (header) => inline(header.value, 2000) }];
  return [
    card('Message', null, facts([['Key', inline(key)], ['Value', !value && inline(value)]]), Boolean(value) && block(value)),
    card('Headers', null, headers.length > 0 ? table(columns, headers) : muted('The message has no headers.')),
  ];
}

export function toast(...text) {
  const element = h('p', null, text);
  document.getElementById('toasts').append(element);
  setTimeout(() => element.remove(), 6000);
}

/** Returns a submit listener that runs one action at a time, and shows its failure in problem. */
export function submitting(problem, action) {
  let busy = false;
  return async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    show(problem);
    try {
      await action(Object.fromEntries(new FormData(event.target)));
    } catch (error) {
      show(problem, alert(error.message));
    }
    busy = false;
  };
}

/** Asks before acting. The dialog stays open, with the reason, if action(fields) fails. */
export function confirm({ title, content, verb, danger, action }) {
  const problem = h('div');
  const submit = submitting(problem, async (fields) => {
    await action(fields);
    dialog.close();
  });
  const dialog = h('dialog', { 'aria-label': title, onclose: () => dialog.remove() },
    h('form', { class: 'stack', onsubmit: submit },
      h('h2', null, title), content, problem,
      // The harmless button comes first, so that it gets the focus.
      h('div', { class: 'row end' },
        h('button', { type: 'button', onclick: () => dialog.close() }, 'Go back'),
        h('button', { class: danger ? 'primary danger' : 'primary' }, verb))));
  document.body.append(dialog);
  dialog.showModal();
}
