import { token } from '../api.js';
import { h, show } from '../dom.js';
import { alert, field, input, submitting } from '../parts.js';

export function signInPage({ root, reload }) {
  const problem = h('div', null, token.get() && alert('The bridge did not accept that token.'));
  token.forget();
  document.getElementById('sign-out').hidden = true;

  const control = input('token', { type: 'password', required: true, autocomplete: 'current-password' });
  const submit = submitting(problem, (fields) => {
    // A browser refuses to put anything else in a header.
    if (!/^[ -~]+$/.test(fields.token)) throw new Error('A token holds only printable ASCII characters.');
    token.set(fields.token.trim());
    reload();
  });
  show(root, h('form', { class: 'card slim', onsubmit: submit },
    h('h1', null, 'Sign in'),
    field('API token', control, 'The value of BRIDGE_API_TOKEN. It is forgotten when this tab closes.'),
    problem,
    h('button', { class: 'primary' }, 'Sign in')));
  control.focus();
}
