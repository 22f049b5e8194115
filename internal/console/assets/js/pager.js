// A table that grows a page at a time.
import { h, show } from './dom.js';
import { count } from './format.js';
import { empty, failure, loading, muted, rows, table, zoneNote } from './parts.js';

// The server looks at a bounded number of records for each call, so a rare match takes many.
const callsPerSearch = 200;

/**
 * fetchPage(cursor) resolves to {items, cursor, scanned}, with no cursor on the last page.
 * Nothing is shown in place of a table that ends with no rows.
 */
export function pagedTable({ columns, fetchPage, nothing, signal }) {
  const body = h('div', null, loading());
  const foot = h('div', { class: 'card-foot row spread' });
  const status = h('span', { class: 'muted', role: 'status' });
  const more = h('button', { type: 'button', onclick: load }, 'Show more');
  let cursor = '';
  let shown = 0;
  let scanned = 0;
  let busy = false;

  function add(items) {
    if (shown === 0) show(body, table(columns, []));
    body.querySelector('tbody').append(...rows(columns, items));
    shown += items.length;
  }

  async function search() {
    for (let calls = 0; calls < callsPerSearch; calls++) {
      const page = await fetchPage(cursor);
      cursor = page.cursor;
      scanned += page.scanned;
      if (page.items.length > 0) return add(page.items);
      if (!cursor) return;
      show(status, `Searched ${count(scanned)} so far…`);
    }
  }

  async function load() {
    if (busy) return;
    busy = true;
    if (!more.isConnected) show(foot, status, more);
    more.hidden = !cursor;
    try {
      await search();
      if (shown === 0) show(body, cursor ? empty('No match yet', `The first ${count(scanned)} hold none, and there are more to search.`) : nothing);
      show(status, `${count(shown)} shown · `, zoneNote());
      more.hidden = !cursor;
      foot.hidden = shown === 0 && !cursor;
    } catch (error) {
      if (signal.aborted) return;
      if (shown === 0) show(body, failure(error, load));
      show(status, shown > 0 && muted(`The next page could not be loaded. ${error.message}`));
      foot.hidden = shown === 0;
    }
    busy = false;
  }

  load();
  return h('section', { class: 'card flush' }, body, foot);
}
