import { h, svg } from './dom.js';
import { compact, count, duration } from './format.js';

const shortestWindowMs = 30_000;
const sampleMs = 2000;

/** The least of 1, 2, 4, 6, 10, 20… that holds the value, so that its half is round as well. */
function roundTop(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return power * [1, 2, 4, 6, 10].find((step) => step * power >= value);
}

export const legend = (series) => h('div', { class: 'row' }, series.map(({ name }, index) => h('span', { class: `legend series-${index}` }, name)));

/** Splits samples where one lacks the key or is missing, so that no line crosses a time of which nothing is known. */
function runsOf(samples, key) {
  const runs = [];
  for (const sample of samples.filter((candidate) => key in candidate)) {
    if (Date.parse(sample.at) - Date.parse(runs.at(-1)?.at(-1).at) <= sampleMs) runs.at(-1).push(sample);
    else runs.push([sample]);
  }
  return runs;
}

/** A series is {name, key}. */
export function lineChart(samples, now, series, format) {
  const end = Date.parse(now);
  const windowMs = Math.max(end - Date.parse(samples[0].at), shortestWindowMs);
  const top = roundTop(Math.max(...series.flatMap(({ key }) => samples.map((sample) => sample[key] ?? 0))));
  const lines = series.map(({ key }, index) => svg('g', { class: `series-${index}` }, runsOf(samples, key).map((run) => {
    const points = run.map((sample) => [100 - (100 * (end - Date.parse(sample.at))) / windowMs, 100 - (100 * sample[key]) / top]);
    return [
      svg('polygon', { points: [[points[0][0], 100], ...points, [points.at(-1)[0], 100]].join(' ') }),
      // The repeated point makes a lone sample a dot.
      svg('polyline', { points: [points[0], ...points].join(' ') }),
    ];
  })));
  const summary = series.map(({ name, key }) => `${name}: ${key in samples.at(-1) ? format(samples.at(-1)[key]) : 'none'}`).join(', ');
  return h('div', { class: 'chart', role: 'img', 'aria-label': `A chart. Lately ${summary}` },
    h('div', { class: 'y-axis' }, [top, top / 2, 0].map((value) => h('span', null, format(value)))),
    svg('svg', { viewBox: '0 0 100 100', preserveAspectRatio: 'none' },
      [0, 50, 100].map((y) => svg('line', { x1: 0, x2: 100, y1: y, y2: y })), lines.reverse()),
    h('div', { class: 'x-axis' }, [`${duration(Math.round(windowMs / 10_000) * 10_000)} ago`, 'now'].map((label) => h('span', null, label))));
}

/** A bar is {label, value, href, tone}. */
export function barChart(bars) {
  const top = Math.max(1, ...bars.map((bar) => bar.value));
  return h('div', { class: 'bars' }, bars.map(({ label, value, href, tone }) =>
    h('a', { href, class: tone, 'aria-label': `${label}: ${count(value)}` },
      h('div', { class: 'bar-well' }, compact(value), h('div', { class: 'bar', '--share': value && Math.max(value / top, 0.015) })),
      h('span', { class: 'muted' }, label))));
}

export const meter = (share) => h('div', { class: 'meter', '--share': share });
