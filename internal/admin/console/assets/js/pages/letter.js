import { api } from '../api.js';
import { inline, visible } from '../bytes.js';
import { h, patch, show } from '../dom.js';
import { card, empty, facts, heading, messageCards, notice, scheduleURL } from '../parts.js';
import { askToDismiss, askToReplay, nameOf, stateBadge, stateOf } from '../replay.js';
import { time, zoneNote } from '../times.js';

export async function letterPage({ root, params: [partition, offset], signal, mayChange }) {
  let letter;
  try {
    letter = await api.letter(partition, offset, signal);
  } catch (error) {
    if (error.status !== 404) throw error;
    return show(root, h('section', { class: 'card' },
      empty('There is no such dead letter', 'Kafka may no longer retain it.', h('a', { class: 'button', href: '#/dead-letters' }, 'All dead letters'))));
  }

  const page = h('div', { class: 'stack' });
  const draw = () => patch(page,
    heading(`Dead letter ${nameOf(letter)}`, mayChange && [
      h('button', { type: 'button', id: 'dismiss', hidden: stateOf(letter) !== 'open', onclick: () => askToDismiss([letter], draw) }, 'Dismiss'),
      h('button', { type: 'button', id: 'replay', class: 'primary', onclick: () => askToReplay([letter], draw) }, stateOf(letter) === 'replayed' ? 'Replay again' : 'Replay'),
    ]),
    notice('bad', visible(letter.code), letter.reason),
    h('div', { class: 'columns wide-first' },
      h('div', { class: 'stack' }, messageCards(letter).reverse()),
      card('Request', zoneNote(), facts([
        ['Id', letter.id && h('a', { href: scheduleURL(letter.id) }, inline(letter.id))],
        ['Target', letter.target && inline(letter.target)],
        ['Source', letter.source && inline(letter.source)],
        ['State', stateBadge(letter) ?? stateOf(letter)],
        ['Set aside', time(letter.at)],
      ]))));
  draw();
  show(root, page);
}
