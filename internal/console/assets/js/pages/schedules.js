import { api, queryString } from '../api.js';
import { inline } from '../bytes.js';
import { h, show } from '../dom.js';
import { count, localTime, relative } from '../format.js';
import { pagedTable } from '../pager.js';
import { badge, empty, field, heading, input, muted, scheduleURL, timeAndSpan } from '../parts.js';

export function kindBadges({ loop, run, last_error: lastError, dead_letter: deadLetter }) {
  return [
    deadLetter && badge('Dead letter', 'bad'),
    !deadLetter && badge(loop ? `Run ${count(run)}${loop.times ? ` of ${count(loop.times)}` : ''}` : 'Once', loop ? 'good' : ''),
    lastError && badge('Retrying', 'warn'),
  ];
}

export function schedulesPage({ root, query, signal, reload }) {
  const filter = { id_prefix: query.id_prefix, target: query.target, from: query.from, to: query.to };
  const columns = [
    { title: 'Due', cell: (item) => timeAndSpan(item.fires_at, item.now) },
    { title: 'Id', cell: ({ id }) => h('a', { href: scheduleURL(id) }, inline(id, 80)) },
    { title: 'Target', cell: ({ target }) => target },
    { title: 'Kind', cell: (item) => [h('div', { class: 'row' }, kindBadges(item)), item.loop && h('small', null, item.loop.description)] },
    { title: 'Requested', class: 'nowrap', cell: (item) => muted(relative(item.requested_at, item.now)) },
  ];
  async function fetchPage(cursor) {
    const page = await api.schedules({ ...filter, cursor }, signal);
    return { ...page, items: page.schedules.map((schedule) => ({ ...schedule, now: page.now })) };
  }
  const nothing = queryString(filter)
    ? empty('No pending schedule matches', 'A schedule leaves this list once it is delivered or cancelled.', h('a', { class: 'button', href: '#/schedules' }, 'Clear the filters'))
    : empty('Nothing is pending', 'Send a record with delay-target and delay-for to the request topic, or make one here.', h('a', { class: 'button', href: '#/new' }, 'Schedule a message'));

  show(root,
    heading('Schedules', h('button', { type: 'button', onclick: reload }, 'Refresh')),
    filterForm(filter),
    pagedTable({ columns, fetchPage, nothing, signal }));
}

function filterForm(filter) {
  const timeInput = (name) =>
    input(name, { type: 'datetime-local', step: 1, value: Date.parse(filter[name]) ? localTime(filter[name]).replace(' ', 'T') : null });
  function submit(event) {
    event.preventDefault();
    const fields = Object.fromEntries(new FormData(event.target));
    for (const name of ['from', 'to']) fields[name] &&= new Date(fields[name]).toISOString();
    location.hash = `#/schedules${queryString({ ...fields, target: fields.target.trim() })}`;
  }
  return h('form', { class: 'filters', role: 'search', onsubmit: submit },
    field('Id starts with', input('id_prefix', { value: filter.id_prefix })),
    field('Target', input('target', { value: filter.target })),
    field('Due from', timeInput('from')),
    field('Due before', timeInput('to')),
    h('button', null, 'Search'));
}
