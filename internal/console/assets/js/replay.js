// The dialog that sends dead letters again.
import { api } from './api.js';
import { h } from './dom.js';
import { plural } from './format.js';
import { confirm, field, parseHeaderLines, toast } from './parts.js';

/** Calls replayed with each letter that was sent. The others stay in the dialog, to be mended. */
export function askToReplay(letters, replayed) {
  let left = letters;
  confirm({
    title: `Replay ${plural(letters.length, 'dead letter')}?`,
    content: [
      h('p', null, 'Each goes to the request topic as a new request, so delay-for counts from now. The letter stays in its topic: replaying it twice delivers twice.'),
      field('Corrected headers', h('textarea', { name: 'headers', rows: 3, spellcheck: 'false', placeholder: 'delay-for: 30s' }),
        'One name: value on each line. A name with no value removes that header.'),
    ],
    verb: 'Replay',
    async action({ headers }) {
      const { results } = await api.replay({
        letters: left.map(({ partition, offset }) => ({ partition, offset })),
        headers: parseHeaderLines(headers).map(({ name, value }) => ({ name, value: value || null })),
      });
      const sent = left.filter((_, index) => !results[index].error);
      sent.forEach(replayed);
      left = left.filter((letter) => !sent.includes(letter));
      if (sent.length > 0) toast(`Replayed ${plural(sent.length, 'dead letter')}.`);

      const failed = results.find((result) => result.error);
      if (!failed) return;
      throw new Error(letters.length === 1
        ? failed.error.message
        : `${left.length} of ${letters.length} could not be sent. Letter ${failed.partition}/${failed.offset}: ${failed.error.message}`);
    },
  });
}
