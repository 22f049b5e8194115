// A page that follows the server, and says so when it has fallen behind.
import { now, sleep } from './clock.js';
import { h, patch } from './dom.js';
import { localTime } from './format.js';
import { failure, loading, notice } from './parts.js';

const pollMs = 2000;
// While Kafka is down, the figures take 3 s.
const staleAfterMs = 7000;

/**
 * Shows draw(await load()) until the signal aborts. Returns the element to place; update(), which loads at once;
 * and redraw(), which draws the same data again.
 */
export function live(signal, load, draw) {
  const banner = h('div', { role: 'status' });
  const content = h('div', { class: 'stack' }, loading());
  let data, loadedAt, trouble;
  let turn = 0;

  function redraw() {
    if (data) patch(content, draw(data));
    else if (trouble) patch(content, failure(trouble, update));
  }

  function judge() {
    const stale = Boolean(data) && (Boolean(trouble) || now() - loadedAt > staleAfterMs);
    content.classList.toggle('stale', stale);
    patch(banner, stale && notice('bad', `Out of date: this is from ${localTime(loadedAt)}`, trouble?.message ?? 'The bridge is slow to answer.'));
  }

  async function update() {
    const own = ++turn;
    const [loaded, error] = await load().then((value) => [value], (reason) => [null, reason]);
    if (own !== turn || signal.aborted) return;
    trouble = error;
    if (loaded) [data, loadedAt] = [loaded, now()];
    redraw();
    judge();
  }

  async function follow() {
    for (; !signal.aborted; await sleep(pollMs)) {
      if (!document.hidden || !data) await update();
    }
  }

  const watchdog = setInterval(judge, 1000);
  signal.addEventListener('abort', () => clearInterval(watchdog));
  document.addEventListener('visibilitychange', () => document.hidden || update(), { signal });
  follow();
  return { element: h('div', { class: 'stack' }, banner, content), update, redraw };
}
