import { token } from '../api.js';
import { h, show } from '../dom.js';
import { field, input, submitting } from '../forms.js';
import { alert } from '../parts.js';

export function signInPage({ root, reload }) {
  const problem = h('div', null, token.get() && alert('The bridge did not accept that token.'));
  token.forget();

  const control = input('token', { type: 'password', required: true, autocomplete: 'current-password' });
  const submit = submitting(problem, (fields) => {
    const given = fields.token.trim();
    if (!given) throw new Error('That is only spaces. Paste the token.');
    // A browser refuses to put anything else in a header.
    if (!/^[ -~]+$/.test(given)) throw new Error('A token holds only printable ASCII characters.');
    token.set(given);
    reload();
  });
  show(root, h('form', { class: 'card slim', onsubmit: submit },
    h('h1', null, 'Sign in'),
    field('API token', control, 'The value of BRIDGE_API_TOKEN or BRIDGE_API_READ_TOKEN. It is forgotten when this tab closes.'),
    problem,
    h('button', { class: 'primary' }, 'Sign in')));
  control.focus();
}
