// The router. A page is an async function of {root, params, query, signal, reload}.
import { queryString, token } from './api.js';
import { h, show } from './dom.js';
import { composePage } from './pages/compose.js';
import { letterPage } from './pages/letter.js';
import { lettersPage } from './pages/letters.js';
import { overviewPage } from './pages/overview.js';
import { findPage, schedulePage } from './pages/schedule.js';
import { schedulesPage } from './pages/schedules.js';
import { signInPage } from './pages/signin.js';
import { empty, failure, loading } from './parts.js';

const routes = [
  [/^\/?$/, 'Overview', overviewPage],
  [/^\/schedules$/, 'Schedules', schedulesPage],
  [/^\/schedules\/([\w-]+)$/, 'Schedule', schedulePage],
  [/^\/find$/, 'Find', findPage],
  [/^\/new$/, 'New schedule', composePage],
  [/^\/dead-letters$/, 'Dead letters', lettersPage],
  [/^\/dead-letters\/(\d+)\/(\d+)$/, 'Dead letter', letterPage],
  [/^/, 'Not found', ({ root }) => show(root, empty('There is no such page', null, h('a', { class: 'button', href: '#/' }, 'Go to the overview')))],
];

const root = document.querySelector('main');
const find = document.getElementById('find');
const signOut = document.getElementById('sign-out');
let leaving = new AbortController();

async function open(title, page, params, query) {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  document.title = `${title} · delaybridge`;
  document.querySelector('dialog')?.close();
  signOut.hidden = !token.get();
  show(root, loading());
  try {
    await page({ root, params, query, signal, reload: route });
  } catch (error) {
    if (!signal.aborted) show(root, failure(error, route));
  }
}

function route() {
  const [path, search] = location.hash.slice(1).split('?');
  for (const link of document.querySelectorAll('nav a')) {
    if (link.dataset.section === (path.split('/')[1] ?? '')) link.setAttribute('aria-current', 'page');
    else link.removeAttribute('aria-current');
  }
  const [pattern, title, page] = routes.find(([candidate]) => candidate.test(path));
  open(title, page, path.match(pattern).slice(1), Object.fromEntries(new URLSearchParams(search)));
}

addEventListener('hashchange', () => {
  root.focus({ preventScroll: true });
  scrollTo(0, 0);
  route();
});
addEventListener('unauthorized', () => open('Sign in', signInPage));
addEventListener('keydown', (event) => {
  if (event.key !== '/' || event.ctrlKey || event.metaKey || event.target.matches('input, textarea, select')) return;
  event.preventDefault();
  find.elements.id.focus();
});
find.addEventListener('submit', (event) => {
  event.preventDefault();
  location.hash = `#/find${queryString({ id: find.elements.id.value })}`;
  find.reset();
});
signOut.addEventListener('click', () => {
  token.forget();
  open('Sign in', signInPage);
});
route();
