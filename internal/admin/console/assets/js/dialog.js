import { forgetUnanswered } from './api.js';
import { h, rescueFocus } from './dom.js';
import { isBusy, submitting } from './forms.js';

/**
 * Asks before acting. The dialog stays open while action(fields, progress) runs, and afterwards if that fails or
 * resolves to false. If its page is left meanwhile, the action goes on, and a failure shows as a toast.
 */
export function confirm({ title, content, verb, danger, action, oninput, reword }) {
  const status = h('div');
  // A live page may give the opener's element to another row meanwhile.
  const opener = document.activeElement.id;
  const onsubmit = submitting(status, async (fields, progress) => {
    if (await action(fields, progress) !== false) dialog.close();
  }, reword);
  const form = h('form', { class: 'stack', onsubmit, oninput },
    h('h2', null, title), content, status,
    // The harmless button comes first, so that it gets the focus.
    h('div', { class: 'row end' },
      h('button', { type: 'button', onclick: () => { if (!isBusy(form)) dialog.close(); } }, 'Go back'),
      h('button', { class: danger ? 'primary danger' : 'primary' }, verb)));
  function onclose() {
    dialog.remove();
    forgetUnanswered();
    if (!document.querySelector('dialog')) document.getElementById(opener)?.focus();
    rescueFocus();
  }
  const dialog = h('dialog', { 'aria-label': title, onclose, oncancel: () => !isBusy(form) }, form);
  document.body.append(dialog);
  dialog.showModal();
  return form;
}
