// Fields, and what happens when a form is sent.
import { queryString } from './api.js';
import { h, show } from './dom.js';
import { alert, toast } from './parts.js';

const typingPauseMs = 200;

export function field(label, control, hint) {
  return h('label', { class: 'field' }, h('span', null, label), control, hint && h('small', null, hint));
}

export const input = (name, attributes) => h('input', { name, autocomplete: 'off', spellcheck: 'false', ...attributes });
export const checkbox = (name, label, attributes) => h('label', { class: 'tick' }, h('input', { type: 'checkbox', name, ...attributes }), label);
export const fieldsOf = (form) => Object.fromEntries(new FormData(form));

/** Options are [value, label] pairs. */
export function select(name, options, chosen) {
  return h('select', { name }, options.map(([value, label]) => h('option', { value, selected: value === chosen }, label)));
}

/** Reads "name: value" lines into the API's headers. */
export function parseHeaderLines(text) {
  return text.split('\n').filter((line) => line.trim()).map((line) => {
    const colon = line.indexOf(':');
    if (colon < 1) throw new Error(`Write the header "${line}" as name: value.`);
    const name = line.slice(0, colon).trim();
    if (/^delayed[-_]/i.test(name)) throw new Error(`The header "${name}" would be dropped, since names that start with delayed- are the bridge's own. Rename it.`);
    return { name, value: line.slice(colon + 1).trim() };
  });
}

/** Puts the fields' labels, given by header, in place of the headers in a message of the server's. Quoted text is a user's, and stays. */
export const inFormWords = (message, labels) => message.replace(/"(?:[^"\\]|\\.)*"|delay-[a-z-]*[a-z]/g, (word) => (labels[word] ? `“${labels[word]}”` : word));

/** A search leads to a page with the fields, as prepare(fields) returns them, in its address. */
export function filterForm(path, reload, fields, prepare = (given) => given) {
  const problem = h('div');
  const onsubmit = submitting(problem, (given) => {
    const hash = `#${path}${queryString(prepare(given))}`;
    if (hash === location.hash) reload();
    else location.hash = hash;
  });
  return [h('form', { class: 'filters', role: 'search', onsubmit }, fields, h('button', null, 'Search')), problem];
}

/** Returns an input listener that shows what describe() resolves to once the typing pauses, or why it failed. */
export function previewing(output, describe, reword = (message) => message) {
  let timer;
  let latest = 0;
  async function preview() {
    const turn = ++latest;
    const content = await describe().catch((error) => alert(reword(error.message), 'warn'));
    if (turn === latest) show(output, content);
  }
  return () => {
    clearTimeout(timer);
    timer = setTimeout(preview, typingPauseMs);
  };
}

export const isBusy = (form) => form.ariaBusy === 'true';

function setBusy(form, busy) {
  form.ariaBusy = busy;
  // Disabling a button would take the focus from it.
  for (const button of form.querySelectorAll('button')) button.ariaDisabled = busy;
}

/** Returns a submit listener that runs one action(fields, progress) at a time. Its progress and its failure show in status. */
export function submitting(status, action, reword = (message) => message) {
  const progress = (text) => show(status, h('p', { class: 'row muted', role: 'status' }, h('span', { class: 'spinner' }), text));
  return async (event) => {
    const form = event.target;
    event.preventDefault();
    if (isBusy(form)) return;
    setBusy(form, true);
    progress('Working…');
    try {
      await action(fieldsOf(form), progress);
      show(status);
    } catch (error) {
      if (form.isConnected) show(status, alert(reword(error.message)));
      else toast(reword(error.message), 'bad');
    }
    setBusy(form, false);
  };
}
