// Instants on the page: in the browser's zone, and with a distance that keeps up with the clock.
import { visible } from './bytes.js';
import { now } from './clock.js';
import { h, patch } from './dom.js';
import { localTime, localZone, relative, weekday, zonedTime } from './format.js';

export const time = (instant) => h('time', { class: 'nowrap', datetime: instant, title: instant }, localTime(instant));
export const distance = (instant) => h('span', { class: 'muted nowrap', 'data-instant': instant }, relative(instant, now()));
export const timeAndDistance = (instant) => [time(instant), ' ', distance(instant)];
export const zoneNote = () => h('span', { class: 'muted' }, `Times are in ${localZone}`);

setInterval(() => {
  for (const element of document.querySelectorAll('[data-instant]')) patch(element, relative(element.dataset.instant, now()));
}, 1000);

/** A message of the server's, with its instants in local time. Quoted text is a user's, and stays. */
export function prose(text) {
  return text.split(/("(?:[^"\\]|\\.)*"|\d{4}-\d\d-\d\dT[\d:]{8}(?:\.\d+)?(?:Z|[+-]\d\d:\d\d))/)
    .map((part, index) => (index % 2 === 1 && !part.startsWith('"') && Date.parse(part) ? time(part) : visible(part)));
}

/** A plan's due times. Those of a request that is still to be sent count from the plan's own now. */
export function dueTimes({ next, loop }, from) {
  const zone = loop?.timezone !== localZone && loop?.timezone;
  return h('ol', { class: 'times' }, next.map((instant) => h('li', { class: 'row spread' },
    h('span', null, `${weekday(instant)} `, time(instant), zone && h('small', null, zonedTime(instant, zone))),
    from ? h('span', { class: 'muted' }, relative(instant, Date.parse(from))) : distance(instant))));
}
