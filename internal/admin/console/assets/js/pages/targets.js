import { api, queryString } from '../api.js';
import { visible } from '../bytes.js';
import { confirm } from '../dialog.js';
import { h, show } from '../dom.js';
import { count, duration } from '../format.js';
import { field, input } from '../forms.js';
import { live } from '../live.js';
import { badge, empty, heading, muted, table, toast } from '../parts.js';
import { distance } from '../times.js';

const shownTargets = 200;
const waits = {
  missing: ['Missing or forbidden', 'bad'],
  failing: ['Failing', 'bad'],
  limited: ['Waits for its limit', 'warn'],
  intake: ['Waits for intake', 'warn'],
  backlog: ['Behind', 'warn'],
};

export function waitBadge({ paused, waiting }) {
  if (paused) return badge('Paused', 'warn');
  return waits[waiting] ? badge(...waits[waiting]) : null;
}

export function targetsPage({ root, signal, mayChange }) {
  const search = input('target', { type: 'search', oninput: () => page.redraw() });
  const columns = [
    { title: 'Target', class: 'name', cell: ({ target }) => h('a', { href: `#/schedules${queryString({ target })}` }, target) },
    { title: 'State', class: 'prose', cell: state },
    { title: 'Pending', class: 'number', cell: ({ pending }) => count(pending) },
    { title: 'Overdue', class: 'number', cell: ({ overdue }) => count(overdue) },
    { title: 'Late by', class: 'number nowrap', cell: (target) => (target.waiting ? duration(target.lateness_ms) : '–') },
    mayChange && { title: 'Steer', cell: (target) => actions(target, page.update) },
  ].filter(Boolean);

  function draw({ targets }) {
    // Rows that followed the counts would move under the pointer.
    const rank = (target) => (target.waiting || target.paused || target.rate ? 0 : 1);
    const found = targets.filter(({ target }) => target.includes(search.value.trim())).sort((a, b) => rank(a) - rank(b) || a.target.localeCompare(b.target));
    return h('section', { class: 'card flush' },
      found.length > 0 ? table(columns, found.slice(0, shownTargets)) : empty('No targets', 'A topic is listed while it has something pending, a pause or a limit.'),
      found.length > shownTargets && h('div', { class: 'card-foot' }, muted(`${shownTargets} of ${count(found.length)} are shown. Narrow them by name.`)));
  }
  const page = live(signal, () => api.targets(signal), draw);
  show(root, heading('Targets'), h('div', { class: 'filters' }, field('Name holds', search)), page.element);
}

function state(target) {
  return [
    h('div', { class: 'row' }, waitBadge(target) ?? badge('On time', 'good'), target.rate && badge(`At most ${count(target.rate)} a second`)),
    target.last_error && h('small', null, visible(target.last_error), target.failing_since && [' (it began ', distance(target.failing_since), ')']),
  ];
}

function actions({ target, paused, rate, overdue }, update) {
  async function steer(change, result) {
    const { warnings } = await api.steer(target, change);
    toast(result);
    for (const warning of warnings) toast(warning, 'warn');
    await update();
  }
  const pause = () => confirm({
    title: `Pause ${target}?`,
    content: h('p', null, 'Within a second, its messages wait, in order. They can still be cancelled, and may expire.'),
    verb: 'Pause',
    action: () => steer({ paused: true }, `${target} is paused.`),
  });
  const resume = () => confirm({
    title: `Resume ${target}?`,
    content: h('p', null, `The ${count(overdue)} that are overdue go out ${rate ? `at ${count(rate)} a second` : 'as fast as they can, unless you set a limit first'}.`),
    verb: 'Resume',
    action: () => steer({ paused: false }, `${target} is resumed.`),
  });
  const limit = () => confirm({
    title: `Limit ${target}`,
    content: field('Deliveries a second', input('rate', { type: 'number', min: 0.001, max: 100_000, step: 'any', value: rate, placeholder: 'no limit' }), 'For the whole deployment. Leave it empty for no limit.'),
    verb: 'Set the limit',
    action: (fields) => steer({ rate: fields.rate ? Number(fields.rate) : null }, fields.rate ? `${target} is limited to ${fields.rate} a second.` : `${target} has no limit.`),
  });
  return h('div', { class: 'row' },
    h('button', { type: 'button', id: `pause-${target}`, onclick: paused ? resume : pause }, paused ? 'Resume' : 'Pause'),
    h('button', { type: 'button', id: `limit-${target}`, onclick: limit }, 'Limit'));
}
