import { api } from '../api.js';
import { inline, visible } from '../bytes.js';
import { h, show } from '../dom.js';
import { card, empty, facts, heading, messageCards, notice, time, zoneNote } from '../parts.js';
import { askToReplay } from '../replay.js';

export async function letterPage({ root, params: [partition, offset], signal }) {
  let letter;
  try {
    letter = await api.letter(partition, offset, signal);
  } catch (error) {
    if (error.status !== 404) throw error;
    return show(root, h('section', { class: 'card' },
      empty('There is no such dead letter', 'Kafka may no longer retain it.', h('a', { class: 'button', href: '#/dead-letters' }, 'All dead letters'))));
  }

  const replay = h('button', { type: 'button', id: 'replay', class: 'primary', onclick: () => askToReplay([letter], () => show(replay, 'Replay again')) }, 'Replay');
  show(root,
    heading(`Dead letter ${letter.partition}/${letter.offset}`, replay),
    notice('bad', visible(letter.code), letter.reason),
    h('div', { class: 'columns wide-first' },
      h('div', { class: 'stack' }, messageCards(letter).reverse()),
      card('Request', zoneNote(), facts([
        ['Id', 'id' in letter && inline(letter.id)],
        ['Target', letter.target && inline(letter.target)],
        ['Source', letter.source && inline(letter.source)],
        ['Set aside', time(letter.at)],
      ]))));
}
