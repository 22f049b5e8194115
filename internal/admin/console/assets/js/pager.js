// A table that grows a page at a time.
import { now } from './clock.js';
import { h, show } from './dom.js';
import { count, localTime } from './format.js';
import { empty, failure, loading, muted, rows, table } from './parts.js';
import { zoneNote } from './times.js';

// The server looks at a bounded number of records for each call, so a rare match takes many.
const callsPerSearch = 200;

/**
 * fetchPage(cursor) resolves to {items, cursor, scanned}, with no cursor on the last page. Nothing is shown in place of a
 * table that ends with no rows. The rows stay in kept, and onRows is called after each change of them.
 */
export function pagedTable({ columns, fetchPage, nothing, signal, kept, onRows }) {
  const list = (kept.list ??= { items: [], scanned: 0 });
  const body = h('div', null, loading());
  const status = h('span', { class: 'muted', role: 'status' });
  const more = h('button', { type: 'button', id: 'more', hidden: true, onclick: load }, 'Show more');
  const skip = h('button', { type: 'button', class: 'skip', hidden: true, onclick: () => more.focus() }, 'Skip to “Show more”');
  const foot = h('div', { class: 'card-foot row spread' }, status, more);
  let shown = 0;
  let busy = false;

  function draw() {
    const hadFocus = document.activeElement === more;
    const added = rows(columns, list.items.slice(shown));
    if (list.items.length === 0) show(body, list.cursor ? empty('No match yet', `The first ${count(list.scanned)} hold none, and there are more to search.`) : nothing);
    else if (shown === 0) show(body, table(columns, []));
    body.querySelector('tbody')?.append(...added);
    shown = list.items.length;
    show(status, `${count(shown)} shown, as of ${localTime(list.at)} · `, zoneNote());
    more.hidden = skip.hidden = !list.cursor;
    foot.hidden = shown === 0 && !list.cursor;
    if (hadFocus && more.hidden) (added[0] ?? body.querySelector('tbody tr:last-child') ?? body).querySelector('a')?.focus();
    onRows?.();
  }

  async function search() {
    for (let calls = 0; calls < callsPerSearch; calls++) {
      const page = await fetchPage(list.cursor);
      Object.assign(list, { cursor: page.cursor, scanned: list.scanned + page.scanned, at: list.at ?? now() });
      list.items.push(...page.items);
      if (page.items.length > 0 || !page.cursor) return;
      show(status, `Searched ${count(list.scanned)} so far…`);
    }
  }

  async function load() {
    if (busy) return;
    busy = more.ariaDisabled = true;
    try {
      await search();
      draw();
    } catch (error) {
      if (signal.aborted) return;
      if (shown === 0) show(body, failure(error, load));
      show(status, shown > 0 && muted(`The next page could not be loaded. ${error.message}`));
      foot.hidden = shown === 0;
    }
    busy = more.ariaDisabled = false;
  }

  if (list.items.length > 0) draw();
  else {
    Object.assign(list, { cursor: '', scanned: 0, at: null });
    load();
  }
  return h('section', { class: 'card flush' }, skip, body, foot);
}
