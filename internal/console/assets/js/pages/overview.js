import { api, queryString } from '../api.js';
import { inline } from '../bytes.js';
import { barChart, legend, lineChart, meter } from '../charts.js';
import { h, refresh, show } from '../dom.js';
import { compact, count, duration, localTime, plural, relative } from '../format.js';
import { card, empty, heading, muted, notice, table } from '../parts.js';

const pollMs = 2000;
const shownTargets = 8;
const states = {
  delivering: ['Delivering', 'good'],
  late: ['Late', 'warn'],
  'waiting-for-intake': ['Waiting for intake', 'warn'],
  unguarded: ['Cancels may be late', 'warn'],
  rebuilding: ['Rebuilding', 'warn'],
  'redis-full': ['Redis is full', 'bad'],
  'kafka-unreachable': ['Kafka is unreachable', 'bad'],
  stopped: ['No instance is running', 'bad'],
};

export async function overviewPage({ root, signal }) {
  let stats = await api.stats(signal);
  show(root, overview(stats));
  while (!signal.aborted) {
    await new Promise((resume) => setTimeout(resume, pollMs));
    // Drawing again would drop a selection that someone is about to copy.
    if (document.hidden || String(getSelection())) continue;
    let trouble = null;
    try {
      stats = await api.stats(signal);
    } catch (error) {
      trouble = error;
    }
    if (!signal.aborted) refresh(root, overview(stats, trouble));
  }
}

function overview(stats, trouble) {
  const [label, tone] = trouble ? ['Out of date', 'bad'] : states[stats.state];
  return [
    heading('Overview', h('span', { class: `badge state ${tone}` }, label)),
    trouble && notice('bad', `These figures are from ${localTime(stats.now)}`, trouble.message),
    !trouble && stats.state !== 'delivering' && notice(tone, null, stats.explanation),
    stats.warnings.map((warning) => notice('warn', null, warning)),
    tiles(stats),
    h('div', { class: 'columns' }, activityCards(stats)),
    h('div', { class: 'columns' }, dueCard(stats), targetsCard(stats)),
    stats.kafka && instancesCard(stats.kafka),
  ];
}

function tiles({ now, pending, next_due: nextDue, overdue, oldest_overdue_ms: oldest, kafka, activity }) {
  const tile = (name, value, note) => h('div', { class: 'card tile' }, muted(name), h('strong', null, value), h('small', null, note));
  const latest = activity.findLast((sample) => 'lateness_p99_ms' in sample);
  return h('div', { class: 'tiles' },
    tile('Pending', count(pending), nextDue ? `next due ${relative(nextDue, now)}` : 'nothing is due'),
    tile('Overdue', count(overdue), overdue ? `the oldest by ${duration(oldest)}` : 'by over a second'),
    tile('Lateness, p99', latest ? duration(latest.lateness_p99_ms) : '–', latest ? `median ${duration(latest.lateness_p50_ms)}` : 'no recent delivery'),
    tile('Intake lag', kafka ? count(kafka.lag) : '–', 'requests not stored yet'),
    tile('Dead letters', kafka ? count(kafka.dead_letters) : '–', h('a', { href: '#/dead-letters' }, 'See why')));
}

function activityCards({ activity, kafka }) {
  const scope = kafka?.instances.length > 1 ? ', this instance' : '';
  const chart = (title, series, format) => card(title + scope, legend(series),
    activity.length > 0 ? lineChart(activity, series, format) : empty('Measuring', 'The first figures take a few seconds.'));
  return [
    chart('Messages a second', [{ name: 'Delivered', key: 'deliveries_per_second' }, { name: 'Requested', key: 'requests_per_second' }], compact),
    chart('Lateness', [{ name: 'Median', key: 'lateness_p50_ms' }, { name: 'p99', key: 'lateness_p99_ms' }], duration),
  ];
}

function dueCard({ now, pending, due }) {
  if (pending === 0) {
    return card('What is due when', null,
      empty('Nothing is pending', 'Requests show here as soon as they are stored.', h('a', { class: 'button', href: '#/new' }, 'Schedule a message')));
  }
  const bars = due.map(({ from, to, count: value }) => {
    const label = !from ? 'Overdue' : !to ? 'Later' : duration(Date.parse(to) - Date.parse(now));
    return { label, value, href: `#/schedules${queryString({ from, to })}`, tone: !from && 'bad' };
  });
  return card('What is due when', muted('up to this far from now'), barChart(bars));
}

function targetsCard({ targets }) {
  const columns = [
    { title: 'Target', class: 'prose', cell: ({ target }) => h('a', { href: `#/schedules${queryString({ target })}` }, target) },
    { title: '', class: 'share', cell: ({ pending }) => meter(pending / targets[0].pending) },
    { title: 'Pending', class: 'number', cell: ({ pending }) => count(pending) },
  ];
  return card('Pending by target', targets.length > shownTargets && muted(`the ${shownTargets} largest`),
    targets.length > 0 ? table(columns, targets.slice(0, shownTargets)) : empty('No targets yet', 'A topic is listed while something is pending for it.'));
}

function instancesCard({ instances, partitions }) {
  const columns = [
    { title: 'Group member', cell: ({ id }) => inline(id) },
    { title: 'Host', class: 'prose third', cell: ({ host }) => host },
    { title: 'Partitions', class: 'number', cell: (instance) => count(instance.partitions) },
    { title: 'Lag', class: 'number', cell: ({ lag }) => count(lag) },
  ];
  return card('Instances', muted(plural(partitions.length, 'request partition')),
    instances.length > 0 ? table(columns, instances) : muted('The consumer group has no members.'));
}
