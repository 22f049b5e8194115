import { api, queryString } from '../api.js';
import { inline, visible } from '../bytes.js';
import { h, show } from '../dom.js';
import { count } from '../format.js';
import { checkbox, field, filterForm, input, select } from '../forms.js';
import { pagedTable } from '../pager.js';
import { badge, empty, heading, muted, notice } from '../parts.js';
import { askToDismiss, askToReplay, nameOf, stateBadge } from '../replay.js';
import { prose, time } from '../times.js';

const codes = ['missing-header', 'bad-value', 'unknown-header', 'conflict', 'over-limit', 'target-denied', 'undeliverable', 'expired'];
const states = [['', 'Open'], ['replayed', 'Replayed'], ['dismissed', 'Dismissed'], ['any', 'Any']];
const largestPage = 500;

export function lettersPage({ root, query, signal, reload, mayChange, kept }) {
  const filter = { code: query.code, id: query.id, target: query.target, reason: query.reason, state: query.state };
  const caveat = h('div', null, kept.caveat);
  async function fetchPage(cursor, limit) {
    const state = filter.state === 'any' || kept.caveat ? '' : filter.state || 'open';
    try {
      const page = await api.letters({ ...filter, state, cursor, limit }, signal);
      return { ...page, items: page.letters };
    } catch (error) {
      if (error.code !== 'state-topic-off' || filter.state || !state) throw error;
      kept.caveat = notice('warn', 'These are all the letters, open or not', error.message);
      show(caveat, kept.caveat);
      return fetchPage(cursor, limit);
    }
  }

  const choice = mayChange && chooser(fetchPage);
  const columns = [
    choice && { title: 'Choose', class: 'pick', head: '', cell: choice.boxFor },
    { title: 'When', cell: (letter) => h('a', { href: `#/dead-letters/${nameOf(letter)}` }, time(letter.at)) },
    { title: 'Request', class: 'name', cell: (letter) => ['id' in letter ? inline(letter.id, 60) : muted('no id'), h('small', null, visible(letter.target ?? 'no target'))] },
    { title: 'Reason', class: 'prose reason', cell: (letter) => [badge(visible(letter.code || 'unknown'), 'bad'), ' ', h('span', { class: 'handled' }, stateBadge(letter)), h('p', null, prose(letter.reason))] },
  ].filter(Boolean);
  const nothing = queryString(filter)
    ? empty('No dead letter matches', null, h('a', { class: 'button', href: '#/dead-letters' }, 'Clear the filters'))
    : empty('No open dead letters', 'A request that is refused, or a delivery that can never succeed, shows here with its reason.');

  show(root,
    heading('Dead letters', h('button', { type: 'button', onclick: reload }, 'Refresh')),
    filterForm('/dead-letters', reload, [
      field('Id', input('id', { value: filter.id })),
      field('Target', input('target', { value: filter.target })),
      field('Reason holds', input('reason', { value: filter.reason })),
      field('Code', select('code', [['', 'Any'], ...codes.map((code) => [code, code])], filter.code)),
      field('State', select('state', states, filter.state)),
    ], (fields) => ({ ...fields, id: fields.id.trim(), target: fields.target.trim(), reason: fields.reason.trim() })),
    caveat, choice?.bar,
    pagedTable({ columns, fetchPage, nothing, signal, kept, onRows: choice?.recount }));
}

/** Keeps the letters that are chosen, which may be more than are shown, and the bar that acts on them. */
function chooser(fetchPage) {
  const chosen = new Map();
  const shown = new Map();
  const status = h('span', { class: 'muted', role: 'status' });
  const allShown = checkbox('all', 'All shown', { id: 'all-shown', onchange: ({ target }) => choose(target.checked ? [...shown.values()].map(({ letter }) => letter) : []) });
  const allMatching = h('button', { type: 'button', id: 'all-matching', onclick: chooseMatching }, 'Choose all that match');
  const dismiss = h('button', { type: 'button', id: 'dismiss', onclick: () => askToDismiss([...chosen.values()], handled) }, 'Dismiss');
  const replay = h('button', { type: 'button', id: 'replay', class: 'primary', onclick: () => askToReplay([...chosen.values()], handled) }, 'Replay');
  const bar = h('div', { class: 'row spread', hidden: true }, h('div', { class: 'row' }, allShown, allMatching, status), h('div', { class: 'row' }, dismiss, replay));

  function recount() {
    for (const [name, { box }] of shown) box.checked = chosen.has(name);
    allShown.control.checked = [...shown.keys()].every((name) => chosen.has(name));
    replay.disabled = dismiss.disabled = chosen.size === 0;
    bar.hidden = shown.size === 0;
    show(status, `${count(chosen.size)} chosen`);
  }

  function choose(letters) {
    chosen.clear();
    for (const letter of letters) chosen.set(nameOf(letter), letter);
    recount();
  }

  async function chooseMatching() {
    if (allMatching.ariaDisabled === 'true') return;
    allMatching.ariaDisabled = true;
    choose([]);
    try {
      const found = [];
      for (let page = { cursor: '' }; page.cursor !== undefined;) {
        show(status, `Counting… ${count(found.length)} so far`);
        page = await fetchPage(page.cursor, largestPage);
        found.push(...page.items);
      }
      choose(found);
    } catch (error) {
      show(status, `They could not be counted, so none is chosen. ${error.message}`);
    }
    allMatching.ariaDisabled = false;
  }

  function handled(letters) {
    for (const letter of letters) {
      chosen.delete(nameOf(letter));
      const row = shown.get(nameOf(letter))?.box.closest('tr');
      if (row) show(row.querySelector('.handled'), stateBadge(letter));
    }
    recount();
  }

  function boxFor(letter) {
    const name = nameOf(letter);
    function onchange({ target }) {
      if (target.checked) chosen.set(name, letter);
      else chosen.delete(name);
      recount();
    }
    shown.set(name, { letter, box: h('input', { type: 'checkbox', 'aria-label': `Choose letter ${name}`, onchange }) });
    return shown.get(name).box;
  }

  return { bar, boxFor, recount };
}
