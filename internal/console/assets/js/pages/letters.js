import { api, queryString } from '../api.js';
import { inline, visible } from '../bytes.js';
import { h, show } from '../dom.js';
import { count } from '../format.js';
import { pagedTable } from '../pager.js';
import { badge, empty, field, heading, input, muted, select, time } from '../parts.js';
import { askToReplay } from '../replay.js';

const codes = ['missing-header', 'bad-value', 'unknown-header', 'conflict', 'over-limit', 'target-denied', 'undeliverable'];

export function lettersPage({ root, query, signal, reload }) {
  const filter = { code: query.code, id: query.id, target: query.target };
  const boxes = new Map();
  const chosen = () => [...boxes].filter(([, box]) => box.checked).map(([letter]) => letter);

  const replay = h('button', { type: 'button', id: 'replay', class: 'primary', disabled: true, onclick: () => askToReplay(chosen(), markReplayed) }, 'Replay');
  function recount() {
    const { length } = chosen();
    replay.disabled = length === 0;
    show(replay, length > 0 ? `Replay ${count(length)}` : 'Replay');
  }
  function markReplayed(letter) {
    boxes.get(letter).closest('tr').querySelector('.badge').after(' ', badge('Replayed', 'good'));
    boxes.get(letter).remove();
    boxes.delete(letter);
    recount();
  }
  function chooseAll(event) {
    for (const box of boxes.values()) box.checked = event.target.checked;
    recount();
  }
  function boxFor(letter) {
    boxes.set(letter, h('input', { type: 'checkbox', 'aria-label': `Choose letter ${letter.partition}/${letter.offset}`, onchange: recount }));
    return boxes.get(letter);
  }

  const columns = [
    { title: 'Choose', class: 'pick', head: h('input', { type: 'checkbox', 'aria-label': 'Choose all that are shown', onchange: chooseAll }), cell: boxFor },
    { title: 'When', cell: (letter) => h('a', { href: `#/dead-letters/${letter.partition}/${letter.offset}` }, time(letter.at)) },
    { title: 'Request', cell: (letter) => ['id' in letter ? inline(letter.id, 60) : muted('no id'), h('small', null, visible(letter.target ?? 'no target'))] },
    { title: 'Reason', class: 'prose', cell: (letter) => [badge(visible(letter.code || 'unknown'), 'bad'), h('p', null, visible(letter.reason))] },
  ];
  async function fetchPage(cursor) {
    const page = await api.letters({ ...filter, cursor }, signal);
    return { ...page, items: page.letters };
  }
  const nothing = queryString(filter)
    ? empty('No dead letter matches', null, h('a', { class: 'button', href: '#/dead-letters' }, 'Clear the filters'))
    : empty('No dead letters', 'A request that is refused, or a delivery that can never succeed, shows here with its reason.');

  show(root,
    heading('Dead letters', h('button', { type: 'button', onclick: reload }, 'Refresh'), replay),
    filterForm(filter),
    pagedTable({ columns, fetchPage, nothing, signal }));
}

function filterForm(filter) {
  function submit(event) {
    event.preventDefault();
    location.hash = `#/dead-letters${queryString(Object.fromEntries(new FormData(event.target)))}`;
  }
  return h('form', { class: 'filters', role: 'search', onsubmit: submit },
    field('Id', input('id', { value: filter.id })),
    field('Target', input('target', { value: filter.target })),
    field('Reason', select('code', [['', 'Any'], ...codes.map((code) => [code, code])], filter.code)),
    h('button', null, 'Search'));
}
