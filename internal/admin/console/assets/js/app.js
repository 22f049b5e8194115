// The router. A page is an async function of {root, params, query, signal, reload, mayChange, kept}.
// What it puts in kept is there again when Back or Forward returns to it.
import { api, forgetUnanswered, queryString, randomName, token } from './api.js';
import { h, show } from './dom.js';
import { composePage } from './pages/compose.js';
import { findPage } from './pages/find.js';
import { letterPage } from './pages/letter.js';
import { lettersPage } from './pages/letters.js';
import { overviewPage } from './pages/overview.js';
import { schedulePage } from './pages/schedule.js';
import { schedulesPage } from './pages/schedules.js';
import { signInPage } from './pages/signin.js';
import { targetsPage } from './pages/targets.js';
import { empty, failure, loading } from './parts.js';

const routes = [
  [/^\/?$/, 'Overview', overviewPage],
  [/^\/targets$/, 'Targets', targetsPage],
  [/^\/schedules$/, 'Schedules', schedulesPage],
  [/^\/schedules\/(.+)$/, 'Schedule', schedulePage],
  [/^\/find$/, 'Find', findPage],
  [/^\/new$/, 'New schedule', composePage],
  [/^\/dead-letters$/, 'Dead letters', lettersPage],
  [/^\/dead-letters\/(\d+)\/(\d+)$/, 'Dead letter', letterPage],
  [/^/, 'Not found', ({ root }) => show(root, empty('There is no such page', null, h('a', { class: 'button', href: '#/' }, 'Go to the overview')))],
];
const keptVisits = 20;

const root = document.querySelector('main');
const find = document.getElementById('find');
const signOut = document.getElementById('sign-out');
const visits = new Map();
let visit = {};
let leaving = new AbortController();
let rights = null;

function leave(title) {
  leaving.abort();
  forgetUnanswered();
  leaving = new AbortController();
  document.title = `${title} · delaybridge`;
  document.querySelector('dialog')?.close();
  return leaving.signal;
}

function showRights() {
  document.getElementById('compose').hidden = !rights || rights.read_only;
  document.getElementById('read-only').hidden = !rights?.read_only;
  signOut.hidden = !rights || !token.get();
  find.hidden = !rights;
}

function askForToken() {
  leave('Sign in');
  visits.clear();
  rights = null;
  showRights();
  signInPage({ root, reload });
}

async function route() {
  const [path, ...search] = location.hash.slice(1).split('?');
  for (const link of document.querySelectorAll('nav a')) {
    if (link.dataset.section === (path.split('/')[1] ?? '')) link.setAttribute('aria-current', 'page');
    else link.removeAttribute('aria-current');
  }
  const [pattern, title, page] = routes.find(([candidate]) => candidate.test(path));
  const signal = leave(title);
  show(root, loading());
  try {
    rights ??= await api.access(signal);
    showRights();
    const query = Object.fromEntries(new URLSearchParams(search.join('?')));
    await page({ root, params: path.match(pattern).slice(1), query, signal, reload, mayChange: !rights.read_only, kept: visit.kept });
    if (!signal.aborted) scrollTo(0, visit.scroll);
  } catch (error) {
    if (!signal.aborted) show(root, failure(error, reload));
  }
}

function reload() {
  visit = { kept: {}, scroll: 0 };
  history.replaceState(randomName(), '');
  visits.set(history.state, visit);
  if (visits.size > keptVisits) visits.delete(visits.keys().next().value);
  if (root.contains(document.activeElement)) root.focus({ preventScroll: true });
  route();
}

history.scrollRestoration = 'manual';
addEventListener('hashchange', () => {
  visit.scroll = scrollY;
  root.focus({ preventScroll: true });
  visit = visits.get(history.state);
  if (visit) route();
  else reload();
});
addEventListener('unauthorized', askForToken);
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
  askForToken();
});
reload();
