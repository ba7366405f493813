// The sections that plot frames and spans over time, and that say which side the frames were bound by.
/* global column, durationPlot, element, figures, go, histogram, legend, list, nameColumn, onViewChange, percentiles,
   section, showCount, showDuration, showTime, stackedBar, stateBar, statesOf, table */
/* exported durationsSection, tracksSection */
'use strict';

const SIDES = { cpu: 'the CPU', gpu: 'the GPU', pacing: 'pacing', unknown: 'what is not known' };

function verdict({ bound_by: bounds }) {
  const sides = Object.keys(SIDES).filter((side) => bounds && bounds[side] > 0).sort((a, b) => bounds[b] - bounds[a]);
  if (sides.length === 0) return null;
  const all = sides.reduce((sum, side) => sum + bounds[side], 0);
  const share = (side) => `${showCount(bounds[side])} (${Math.round((100 * bounds[side]) / all)}%)`;
  return element('p.verdict', {}, element('b', {}, `Bound by ${SIDES[sides[0]]}`),
    ` in ${share(sides[0])} of the frames`,
    sides.slice(1).map((side) => `, by ${SIDES[side]} in ${share(side)}`), '. This is inferred.');
}

// A span on a track is explained with the hitch that it caused.
const hasPart = (slow, name, [time, duration]) => time < slow.time + slow.duration_ns && slow.time < time + duration &&
  duration > slow.duration_ns / 4 && slow.picture.lanes.some(
  (lane) => lane.tid === null && lane.slow.scopes.flat().some((bar) => bar[2] === name));

function plotsOf(row, { range, slowest }, overlapping) {
  const marks = slowest.filter((each) => each.hitch && each.name === row.name && each.frame !== overlapping);
  const remark = element('p.faint.remark');
  const choose = (point, mark) => {
    const hitch = mark || slowest.find((slow) => slow.hitch && hasPart(slow, row.name, point));
    if (hitch) return go({ place: `hitch-${hitch.rank}` });
    const time = showTime(point[0]).replace(' ', '');
    return remark.replaceChildren(`The one of ${showDuration(point[1])} is not explained here. With the trace: `,
      element('code', {}, `tacho explain TRACE --from ${time} --to ${time}`));
  };
  return [
    element('div.row', {},
      figures({ count: showCount(row.count), ...percentiles(row) }),
      element('div.last', {}, stateBar(row), legend(statesOf([row])))),
    verdict(row),
    element('div.plots', {},
      row.series && durationPlot(row, range, marks, overlapping, choose),
      histogram(row.histogram)),
    remark,
  ];
}

// A plot and a histogram for one of `rows` at a time, whose name is in the view under the section's id.
function durationsSection(title, rows, report, overlapping) {
  const plotted = rows.filter((row) => row.series || (!overlapping && row.count > 0));
  if (plotted.length === 0) return null;
  const key = title.toLowerCase();
  const named = (name) => plotted.find((row) => row.name === name);
  const explained = report.slowest.map((slow) => slow.frame !== overlapping && named(slow.name));
  const first = explained.find(Boolean) || plotted[0];
  const onchange = () => go({ [key]: plotted[choice.selectedIndex].name, place: null });
  const choice = element('select', { ariaLabel: 'Name', onchange },
    plotted.map((row) => element('option', {}, row.name)));
  const contents = element('div');
  const made = new Map();
  onViewChange((state) => {
    const row = named(state[key]) || first;
    choice.selectedIndex = plotted.indexOf(row);
    if (!made.has(row)) made.set(row, element('div', {}, plotsOf(row, report, overlapping)));
    if (!made.get(row).isConnected) contents.replaceChildren(made.get(row));
  });
  return section(title, plotted.length > 1 ? choice : element('span.faint.clipped', {}, first.name), contents);
}

function tracksSection({ tracks, rows, track_notes: notes }) {
  const busyBar = (time, track) => stackedBar([{ kind: 'gpu', time }], track.active_ns);
  return tracks.length > 0 && section('Tracks', null, table([
    nameColumn('Track'),
    column('Spans', 'spans', showCount),
    column('Dropped', 'dropped', showCount, { optional: true }),
    column('Busy', 'busy_ns', (time, track) => (track.partial ? '>' : '') + showDuration(time)),
    column('Of', 'active_ns', showDuration, { help: 'From its first span to its last' }),
    column('', 'busy_ns', busyBar, { wide: true }),
  ], tracks, { all: rows.tracks, fixed: true }), notes.length > 0 && element('div.faint', {}, list(notes)));
}
