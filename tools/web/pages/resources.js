// The sections of counters, locks, pools, flows and instants.
/* global column, counterPlot, element, isAbsent, nameColumn, scopeLink, section, showCount, showDuration, showNumber,
   showSize, table */
/* exported countersSection, flowsSection, instantsSection, locksSection, poolsSection */
'use strict';

const FIRST_PLOTS = 12;
const KINDS_OF_UNITS = new Map([['B', 'size'], ['bytes', 'size'], ['ns', 'time']]);
const SHOW = { size: showSize, time: showDuration, number: showNumber };

// A plot for each row whose value changes.
function smallPlots(rows, range, unitOf, kindOf) {
  const changes = ({ series }) => series &&
    series.some(([, most, least = most]) => most !== series[0][1] || most !== least);
  const plots = rows.filter(changes).map(
    (row) => counterPlot([element('b', {}, row.name), ` ${unitOf(row)}`], row.series, range, kindOf(row),
      SHOW[kindOf(row)]));
  const cards = element('div.cards', {}, plots.slice(0, FIRST_PLOTS));
  const onclick = ({ target }) => {
    cards.append(...plots.slice(FIRST_PLOTS));
    target.remove();
  };
  return element('div.spaced', {}, plots.length > 0 && cards,
    plots.length > FIRST_PLOTS && element('button.more', { onclick }, `Show all ${plots.length} plots`));
}

const count = (title, key, more) => column(title, key, showCount, more);
const duration = (title, key, more) => column(title, key, showDuration, more);
const size = (title, key) => column(title, key, showSize);
const scopeName = (name) => (isAbsent(name) ? '(no scope)' : name);
const scopeColumn = (title, key) => column(title, key, (name) => scopeLink(scopeName(name)), { text: true });

function countersSection({ counters, range, rows }) {
  const kindOf = (row) => KINDS_OF_UNITS.get(row.unit) || 'number';
  const unitOf = (row) => (KINDS_OF_UNITS.has(row.unit) ? '' : row.unit);
  const number = (value, row) => (typeof value === 'number' ? SHOW[kindOf(row)] : showNumber)(value);
  // A program sets its own counters far more often than the OS's are read, and they come first.
  const busiest = [...counters].sort((a, b) => b.count - a.count);
  return counters.length > 0 && section('Counters', null,
    smallPlots(busiest, range, unitOf, kindOf),
    table([
      nameColumn('Counter'),
      count('Values', 'count'),
      ...['Min', 'Mean', 'Max', 'Last'].map((title) => column(title, title.toLowerCase(), number)),
      column('Total', 'total', number, { optional: true }),
      column('Unit', unitOf, (unit) => unit, { text: true, optional: true, minor: true }),
    ], busiest, { all: rows.counters }));
}

function locksSection({ locks, rows }) {
  const details = ({ behind }) => (behind.length === 0 ? 'No wait has a known holder.'
    : table([scopeColumn('The holder was in', 'scope'), duration('Waited', 'wait_ns')], behind, { fixed: true }));
  return locks.length > 0 && section('Locks', null, table([
    nameColumn('Lock'),
    count('Taken', 'count'),
    count('Waits', 'contended'),
    count('Gave up', 'gave_up', { optional: true }),
    duration('Waited', 'wait_total_ns'),
    duration('Wait p99', 'wait_p99_ns', { minor: true }),
    duration('Wait max', 'wait_max_ns'),
    duration('Held', (row) => (isAbsent(row.hold_max_ns) ? null : row.hold_total_ns)),
    duration('Hold p99', 'hold_p99_ns', { minor: true }),
    duration('Hold max', 'hold_max_ns', { minor: true }),
    column('Mostly behind', ({ behind }) => (behind.length > 0 ? scopeName(behind[0].scope) : null), (name) => name,
      { text: true, optional: true, help: 'The scope that the holder was in' }),
  ], locks, { details, all: rows.locks }));
}

function poolsSection({ pools, range, rows }) {
  const use = [count('Allocations', 'allocations'), size('Allocated', 'allocated_bytes'), size('Live', 'live_bytes')];
  const details = ({ scopes }) => table([scopeColumn('Allocated in', 'name'), ...use], scopes, { fixed: true });
  const known = pools.filter((pool) => !isAbsent(pool.live_bytes));
  return pools.length > 0 && section('Pools', null,
    smallPlots(known, range, () => 'live bytes', () => 'size'),
    table([
      nameColumn('Pool'), ...use, size('Peak', 'peak_bytes'), count('Frees', 'frees'),
      count('Unmatched frees', 'unmatched_frees', { optional: true }),
    ], pools, { details, all: rows.pools }),
    known.length < pools.length &&
      element('p.faint', {}, 'Live and peak bytes are unknown where the trace lacks some of the events.'));
}

function flowsSection({ flows, rows }) {
  return flows.length > 0 && section('Flows', element('span.faint', {}, 'from begin to end'), table([
    nameColumn('Flow'), count('Count', 'count'), count('Open', 'open', { optional: true }),
    duration('p50', 'p50_ns'), duration('p99', 'p99_ns'), duration('Max', 'max_ns'),
  ], flows, { all: rows.flows }));
}

function instantsSection({ instants, rows }) {
  return instants.length > 0 && section('Instants', null,
    table([nameColumn('Instant'), count('Count', 'count')], instants, { all: rows.instants }));
}
