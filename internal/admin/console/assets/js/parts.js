// Pieces that several pages share.
import { block, expandable, inline, toBase64URL } from './bytes.js';
import { h } from './dom.js';
import { prose } from './times.js';

const retryMs = 3000;
const toastMs = 8000;

export const scheduleURL = (id) => `#/schedules/${toBase64URL(id)}`;

export const heading = (title, ...actions) => h('div', { class: 'row spread' }, h('h1', { tabindex: -1 }, title), h('div', { class: 'row' }, actions));
export const badge = (text, tone = '') => h('span', { class: `badge ${tone}` }, text);
export const muted = (...text) => h('span', { class: 'muted' }, text);

export function card(title, aside, ...content) {
  return h('section', { class: 'card' }, h('div', { class: 'row spread' }, h('h2', null, title), aside), content);
}

export function notice(tone, title, text) {
  return h('div', { class: `notice ${tone}` }, title && h('strong', null, title), typeof text === 'string' ? prose(text) : text);
}

export const alert = (text, tone = 'bad') => h('div', { role: 'alert' }, notice(tone, null, text));

export function empty(title, text, ...actions) {
  return h('div', { class: 'empty' }, h('strong', null, title), text && h('p', null, text), actions.length > 0 && h('div', { class: 'row' }, actions));
}

export const loading = () => h('div', { class: 'empty', role: 'status' }, h('div', { class: 'spinner' }), 'Loading…');

/** While it is on the page, an error that may pass is tried again by itself. */
export function failure(error, retry) {
  const element = h('div', { role: 'alert' },
    empty('This could not be loaded', [error.message, error.mayPass && h('small', null, 'It is tried again every few seconds.')], h('button', { type: 'button', onclick: retry }, 'Try again')));
  if (error.mayPass) setTimeout(() => element.isConnected && retry(), retryMs);
  return element;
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

export function messageCards({ key, headers, value }) {
  const columns = [{ title: 'Name', class: 'third', cell: (header) => expandable(header.name) }, { title: 'Value', cell: (header) => expandable(header.value) }];
  return [
    card('Message', null, facts([['Key', expandable(key)], ['Value', !value && inline(value)]]), Boolean(value) && block(value)),
    card('Headers', null, headers.length > 0 ? table(columns, headers) : muted('The message has no headers.')),
  ];
}

/** A toast with a tone is bad news, and stays until it is closed. */
export function toast(text, tone) {
  const element = h('p', { class: tone }, h('span', null, prose(text)), tone && h('button', { type: 'button', onclick: () => element.remove() }, 'Close'));
  document.getElementById('toasts').append(element);
  if (!tone) setTimeout(() => element.remove(), toastMs);
}
