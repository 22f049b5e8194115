import { settle } from '../actions.js';
import { api, queryString } from '../api.js';
import { inline, visible } from '../bytes.js';
import { confirm } from '../dialog.js';
import { h, show } from '../dom.js';
import { count, localTime, plural } from '../format.js';
import { field, filterForm, input } from '../forms.js';
import { live } from '../live.js';
import { pagedTable } from '../pager.js';
import { badge, empty, heading, scheduleURL, toast } from '../parts.js';
import { distance, timeAndDistance } from '../times.js';

export function kindBadges({ loop, run, last_error: lastError, dead_letter: deadLetter }) {
  return [
    deadLetter && badge('Dead letter', 'bad'),
    !deadLetter && badge(loop ? `Run ${count(run)}${loop.times ? ` of ${count(loop.times)}` : ''}` : 'Once', loop ? 'good' : ''),
    lastError && badge('Retrying', 'warn'),
  ];
}

export const labelLinks = ({ labels }) => labels?.map((label, index) => [index > 0 && ', ', h('a', { href: `#/schedules${queryString({ label })}` }, visible(label))]);

const columns = [
  { title: 'Due', cell: (item) => timeAndDistance(item.fires_at) },
  { title: 'Id', class: 'name', cell: (item) => [h('a', { href: scheduleURL(item.id) }, inline(item.id, 80)), item.labels && h('small', null, labelLinks(item))] },
  { title: 'Target', class: 'name', cell: ({ target }) => target },
  { title: 'Kind', cell: (item) => [h('div', { class: 'row' }, kindBadges(item)), item.loop && h('small', null, item.loop.description)] },
  { title: 'Requested', cell: (item) => distance(item.requested_at) },
];

export function schedulesPage(page) {
  const { root, query, signal, reload, kept } = page;
  const filter = { id_prefix: query.id_prefix, target: query.target, label: query.label, from: query.from, to: query.to };
  async function fetchPage(cursor) {
    const found = await api.schedules({ ...filter, cursor }, signal);
    return { ...found, items: found.schedules };
  }
  const nothing = queryString(filter)
    ? empty('No pending schedule matches', 'A schedule leaves this list once it is delivered, cancelled or dead-lettered.', h('a', { class: 'button', href: '#/schedules' }, 'Clear the filters'))
    : empty('Nothing is pending', 'Send a record with delay-target and delay-for to the request topic.');

  show(root,
    heading('Schedules', h('button', { type: 'button', onclick: reload }, 'Refresh')),
    filters(filter, reload),
    filter.label && labelBar(filter.label, page),
    pagedTable({ columns, fetchPage, nothing, signal, kept }));
}

function filters(filter, reload) {
  const timeInput = (name) =>
    input(name, { type: 'datetime-local', step: 1, value: Date.parse(filter[name]) ? localTime(filter[name]).replace(' ', 'T') : null });
  function prepare(fields) {
    for (const name of ['from', 'to']) fields[name] &&= new Date(fields[name]).toISOString();
    for (const name of ['id_prefix', 'target', 'label']) fields[name] = fields[name].trim();
    if (fields.to && fields.from >= fields.to) throw new Error('“Due from” is not earlier than “Due before”, so nothing can match. Swap them, or clear one.');
    return fields;
  }
  return filterForm('/schedules', reload, [
    field('Id starts with', input('id_prefix', { value: filter.id_prefix })),
    field('Target', input('target', { value: filter.target })),
    field('Label', input('label', { value: filter.label })),
    field('Due from', timeInput('from')),
    field('Due before', timeInput('to')),
  ], prepare);
}

function labelBar(label, { signal, reload, mayChange, kept }) {
  const askToCancel = (pending) => confirm({
    title: `Cancel ${plural(pending, 'schedule')}?`,
    content: h('p', null, 'This stops every schedule with the label ', inline(label), ', whatever the other filters show, and any that has just been requested. It cannot be undone.'),
    verb: 'Cancel them all',
    danger: true,
    async action() {
      await api.cancelLabel(label);
      const last = kept.list.items.at(-1);
      if (last) await settle(last.id, (current) => current?.revision !== last.revision);
      toast(`The cancel for ${label} was sent. Messages due within a second may still go.`);
      if (!signal.aborted) reload();
    },
  });
  return live(signal, () => api.countLabel(label, signal), ({ pending }) => h('div', { class: 'row spread' },
    h('p', null, `${plural(pending, 'schedule')} with the label `, inline(label)),
    mayChange && pending > 0 && h('button', { type: 'button', id: 'cancel-label', class: 'danger', onclick: () => askToCancel(pending) }, 'Cancel them all'))).element;
}
