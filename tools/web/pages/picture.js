// A hitch's threads and queues with their scopes and states, beside a typical occurrence. A bar is [first column,
// columns, label], and a step of the path to the root is [lane, first column, columns].
/* global element, legend, scopeLink, showDuration */
/* exported picture */
'use strict';

const SLOW_WIDTHS = 3; // how many times as wide as the typical one it is drawn, as in report.css

function picture({ picture: { lanes, path, columns, typical_ns: typical }, duration_ns: duration, hitch }) {
  if (lanes.length === 0) return null;
  const place = (first, count) => `left: ${(100 * first) / columns}%; width: ${(100 * count) / columns}%;`;

  function panel(rows, steps, whole) {
    const title = (text, count) => `${text}: about ${showDuration((whole * count) / columns)}`;
    return element('div.panel', {},
      element('div.states', {}, rows.states.map(([first, count, kind]) => element('i',
        { title: title(kind, count), style: `${place(first, count)} background: var(--${kind})` }))),
      rows.scopes.map((bars) => element('div.bars', {}, bars.map(([first, count, name]) => element('div',
        { title: title(name, count), style: place(first, count) }, scopeLink(name))))),
      steps);
  }

  const stepsIn = (lane) => path.map(([own, first, count], at) => own === lane &&
    element(at + 1 === path.length ? 'div.step.root' : 'div.step', { style: place(first, count) },
      element('span', {}, at + 1 === path.length ? 'root' : `waits ${path[at + 1][0] > own ? '↓' : '↑'}`)));
  const factor = typical > 0 ? duration / typical / SLOW_WIDTHS : 1;
  const scale = factor > 1.1 ? `, enlarged ${Number(factor.toPrecision(2))} times`
    : factor < 0.9 ? `, at ${Math.round(100 * factor)}% of the scale` : '';
  const kinds = new Set(lanes.flatMap((lane) => [lane.slow, lane.typical].flatMap(
    (rows) => (rows ? rows.states.map((bar) => bar[2]) : []))));
  return element('div.picture', {},
    element('span'),
    element('div.row.faint', {}, `${hitch ? 'The hitch' : 'The slowest'}: ${showDuration(duration)}`,
      legend([...kinds])),
    element('span.faint', {}, typical !== undefined && `Typical: ${showDuration(typical)}${scale}`),
    lanes.map((lane, number) => [
      element('div.lane', { title: lane.name }, lane.name,
        element('div.faint', {}, lane.tid === null ? 'queue' : `thread ${lane.tid}`)),
      panel(lane.slow, stepsIn(number), duration),
      lane.typical ? panel(lane.typical, [], typical) : element('span'),
    ]));
}
