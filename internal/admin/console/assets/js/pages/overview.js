import { api, queryString } from '../api.js';
import { inline } from '../bytes.js';
import { barChart, legend, lineChart, meter } from '../charts.js';
import { h, show } from '../dom.js';
import { compact, count, duration, plural } from '../format.js';
import { live } from '../live.js';
import { card, empty, facts, heading, muted, notice, table } from '../parts.js';
import { distance, prose } from '../times.js';
import { waitBadge } from './targets.js';

const shards = 16;
const shownTargets = 8;
const states = {
  delivering: ['Delivering', 'good'],
  late: ['Late', 'warn'],
  'waiting-for-intake': ['Waiting for intake', 'warn'],
  throttled: ['Throttled by Kafka', 'warn'],
  unguarded: ['Cancels may be late', 'warn'],
  'open-transaction': ['A transaction hides requests', 'warn'],
  rebuilding: ['Rebuilding', 'warn'],
  'other-redis': ['Not the bridge’s Redis', 'bad'],
  'redis-evicts': ['Redis may evict keys', 'bad'],
  'redis-full': ['Redis is full', 'bad'],
  'topic-unusable': ['A topic is missing or forbidden', 'bad'],
  'kafka-unreachable': ['Kafka is unreachable', 'bad'],
  stopped: ['No instance is running', 'bad'],
};

export function overviewPage({ root, signal }) {
  show(root, live(signal, () => api.stats(signal), overview).element);
}

function overview(stats) {
  const { state, warnings, kafka, open_letters: open } = stats;
  const mayBeOpen = open ? open.count > 0 || open.partial : kafka?.dead_letters > 0;
  const [label, tone] = state === 'delivering' && mayBeOpen ? ['Delivering, with dead letters', 'warn'] : states[state] ?? [state, 'warn'];
  return [
    heading('Overview', h('span', { class: `badge state ${tone}` }, label)),
    h('div', { class: 'stack' },
      (state !== 'delivering' || stats.waiting_on_policy > 0) && notice(state === 'delivering' ? '' : tone, null, stats.explanation),
      state === 'rebuilding' && rebuildCard(stats),
      open?.newest && notice('warn', `${openCount(open)} open dead letter${open.count === 1 ? '' : 's'}`,
        ['The newest, ', distance(open.newest.at), ': ', prose(open.newest.reason), /[.?]$/.test(open.newest.reason) ? ' ' : '. ', h('a', { href: '#/dead-letters' }, 'See them')]),
      mayBeOpen && !open?.newest && notice('warn', null, ['Not all dead letters could be looked at, so some may be open. ', h('a', { href: '#/dead-letters' }, 'See them')]),
      warnings.map((warning) => notice('warn', null, warning))),
    tiles(stats),
    h('div', { class: 'columns' }, activityCards(stats)),
    h('div', { class: 'columns' }, dueCard(stats), targetsCard(stats)),
    h('div', { class: 'columns wide-first' }, kafka && instancesCard(kafka), snapshotsCard(stats.snapshots)),
  ];
}

const openCount = (open) => count(open.count) + (open.partial ? '+' : '');

function tiles({ pending, next_due: nextDue, overdue, oldest_overdue_ms: oldest, kafka, lateness, open_letters: open }) {
  const tile = (name, value, note) => h('div', { class: 'card tile' }, muted(name), h('strong', null, value), h('small', null, note));
  const hidden = (kafka?.open_transactions ?? []).reduce((sum, transaction) => sum + transaction.hidden, 0);
  const lettersLink = h('a', { href: '#/dead-letters' }, open ? `of ${count(kafka.dead_letters)} in all` : 'open or not');
  return h('div', { class: 'tiles' },
    tile('Pending', count(pending), nextDue ? ['next due ', distance(nextDue)] : 'nothing is due'),
    tile('Overdue', count(overdue), !overdue ? 'by over a second' : oldest ? `the oldest by ${duration(oldest)}` : 'held by a pause or a limit'),
    tile('Lateness, p99', lateness ? duration(lateness.p99_ms) : '–', `${lateness ? `median ${duration(lateness.p50_ms)},` : 'no delivery'} in the last minute`),
    tile('Intake lag', kafka ? count(kafka.lag) : '–', hidden ? `and ${count(hidden)} hidden by a transaction` : 'requests not stored yet'),
    open ? tile('Open dead letters', openCount(open), lettersLink) : tile('Dead letters', kafka ? count(kafka.dead_letters) : '–', lettersLink));
}

function activityCards({ activity, now }) {
  const chart = (title, series, format) => card(title, legend(series),
    activity.length > 0 ? lineChart(activity, now, series, format) : empty('Measuring', 'The first figures take a few seconds.'));
  return [
    chart('Messages a second', [{ name: 'Delivered', key: 'deliveries_per_second' }, { name: 'Requested', key: 'requests_per_second' }], compact),
    chart('Lateness', [{ name: 'Median', key: 'lateness_p50_ms' }, { name: 'p99', key: 'lateness_p99_ms' }], duration),
  ];
}

function rebuildCard({ rebuild, kafka }) {
  const loaded = shards - (rebuild?.closed_shards ?? 0);
  return card('Rebuild', null, h('div', { class: 'track' }, meter(loaded / shards)), facts([
    ['Shards loaded', `${loaded} of ${shards}`],
    ['Entries to load', rebuild?.loading_shards && count(rebuild.entries_left)],
    ['Requests to read again', kafka && count(kafka.to_rebuild)],
  ]));
}

function snapshotsCard({ shards_without: without, oldest_age_ms: age, oldest_unsaved_ms: unsaved, retention_ms: retention }) {
  return card('Snapshots', null, facts([
    ['Last snapshot', without === shards ? 'none yet' : `${duration(age)} ago, for the shard with the oldest`],
    ['Shards with none', without < shards && without && `${without} of ${shards}`],
    ['Not in one yet', unsaved ? `changes of the last ${duration(unsaved)}` : 'nothing'],
    ['Requests are kept', retention && `for ${duration(retention)}`],
  ]));
}

function dueCard({ now, pending, due }) {
  if (pending === 0) {
    return card('What is due when', null,
      empty('Nothing is pending', 'Requests show here as soon as they are stored.'));
  }
  const bars = due.map(({ from, to, count: value }) => {
    const label = !from ? 'Overdue' : !to ? 'Later' : duration(Date.parse(to) - Date.parse(now));
    return { label, value, href: `#/schedules${queryString({ from, to })}`, tone: !from && 'bad' };
  });
  return card('What is due when', muted('up to this far from now'), barChart(bars));
}

function targetsCard({ targets }) {
  const columns = [
    { title: 'Target', class: 'prose', cell: (item) => [h('a', { href: `#/schedules${queryString({ target: item.target })}` }, item.target), ' ', waitBadge(item)] },
    { title: '', class: 'share', cell: ({ pending }) => meter(pending / Math.max(targets[0].pending, 1)) },
    { title: 'Pending', class: 'number', cell: ({ pending }) => count(pending) },
  ];
  return card('Pending by target', h('a', { href: '#/targets' }, 'All targets'),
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
