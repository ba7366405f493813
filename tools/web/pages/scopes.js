// The sections whose time is divided into states: scopes and threads.
/* global column, element, figures, histogram, isAbsent, legend, nameColumn, scopeLink, section, showCount,
   showDuration, showNumber, stackedBar, table */
/* exported percentiles, scopesSection, stateBar, statesOf, threadsSection, treeSection */
'use strict';

const STATES = {
  running: 'On a CPU',
  preempted: 'Ready, and waiting for a CPU. ~ marks an estimate.',
  blocked: 'Asleep, or waiting for I/O or a lock',
  suspended: 'On no thread: a parked fiber, a queued request',
  unknown: 'Covered by neither thread times nor context switches',
};

const timeIn = (row, state) => row[`${state}_ns`];
const statesOf = (rows) => Object.keys(STATES).filter((state) => rows.some((row) => timeIn(row, state) > 0));
const stateBar = (row) => stackedBar(
  Object.keys(STATES).map((kind) => ({ kind, time: timeIn(row, kind) })), row.total_ns);

// A sum over no finished scope is not a measured 0.
const ifFinished = (value) => (row) => (row.count === 0 ? null : value(row));

function stateColumns(rows) {
  const offCpuShare = (row) => (isAbsent(row.running_ns) || !row.total_ns ? null : 1 - row.running_ns / row.total_ns);
  const help = 'Shares of the total. Sorts by the share that was not spent running.';
  return [
    column('Where the time went', offCpuShare, (share, row) => stateBar(row), { help, wide: true }),
    ...statesOf(rows).map((state) => column(
      state[0].toUpperCase() + state.slice(1),
      ifFinished((row) => timeIn(row, state)),
      (time, row) => (state === 'preempted' && row.estimated ? '~' : '') + showDuration(time),
      { help: STATES[state], minor: true })),
  ];
}

const CLOCKS = ['cpu-time', 'cpu-clock', 'task-clock'];

// A column for each name under `key` that any row has a figure for.
function figureColumns(rows, key, title, show) {
  const figureOf = (row, name) => (row[key] && Object.hasOwn(row[key], name) ? row[key][name] : null);
  const names = [...new Set(rows.flatMap((row) => Object.keys(row[key] || {})))];
  return names.filter((name) => rows.some((row) => !isAbsent(figureOf(row, name)))).map((name) => column(
    title(name),
    (row) => figureOf(row, name),
    (figure, row) => (isAbsent(figure)
      ? element('span', { title: (row.counter_reasons || {})[name] || '' }, showNumber(null))
      : ((row.estimated_counters || []).includes(name) ? '~' : '') + show(figure, name)),
    { help: '~ marks an estimate: the counter took turns on the PMU with others.', minor: true }));
}

function counterColumns(rows) {
  const amount = (format) => (figure, name) => (CLOCKS.includes(name) ? showDuration : showNumber)(figure, format);
  const ratio = (figure, name) => (name.endsWith('-rate') ? `${(100 * figure).toFixed(2)}%` : figure.toFixed(2));
  return [
    ...figureColumns(rows, 'counters', (name) => name, amount('plain')),
    ...figureColumns(rows, 'per_call', (name) => `${name} a call`, amount('short')),
    ...figureColumns(rows, 'ratios', (name) => name, ratio),
  ];
}

function scopeColumns(rows) {
  return [
    column('Count', 'count', showCount),
    column('Open', 'open', showCount, { optional: true, help: 'Unfinished, and in no other figure' }),
    column('Total', ifFinished((row) => row.total_ns), showDuration),
    column('Self', ifFinished((row) => row.self_ns), (time, row) => (row.restored ? '<' : '') + showDuration(time),
      { help: 'Without inner scopes. < marks a sum that includes some that are no longer in the trace.' }),
    column('p50', 'p50_ns', showDuration),
    column('p99', 'p99_ns', showDuration),
    column('Max', 'max_ns', showDuration),
    ...stateColumns(rows),
    ...counterColumns(rows),
  ];
}

function percentiles(row) {
  return {
    min: showDuration(row.min_ns),
    mean: showDuration(row.mean_ns),
    p50: showDuration(row.p50_ns),
    p90: showDuration(row.p90_ns),
    p99: showDuration(row.p99_ns),
    max: row.longest_open_ns > (row.max_ns || 0) ? `${showDuration(row.longest_open_ns)}, unfinished`
      : showDuration(row.max_ns),
  };
}

// The heaviest rows of each of the kernel's tables.
function kernelTables(row) {
  const timed = [column('Count', 'count', showCount), column('Time', 'total_ns', showDuration)];
  const sampled = [column('Samples', 'self_samples', showCount), column('With callees', 'samples', showCount)];
  const stack = column('Blocked in', 'stack', (names) => names.slice(0, 4).join(' ← '), { text: true });
  return Object.entries({
    hot_functions: [nameColumn('Hot function'), ...sampled],
    syscalls: [nameColumn('System call'), ...timed],
    blocked_on: [nameColumn('Blocked on'), ...timed],
    blocked_in: [stack, ...timed],
    woken_by: [nameColumn('Woken by'), ...timed],
    preempted_by: [nameColumn('Preempted by'), ...timed],
  }).map(([key, columns]) => row[key] && row[key].length > 0 &&
    element('div', {}, table(columns, row[key], { fixed: true })));
}

function scopeDetails(row) {
  if (row.count === 0) return 'None of these finished.';
  return [figures(percentiles(row)), element('div.cards', {}, histogram(row.histogram), kernelTables(row))];
}

function scopesSection({ scopes, rows }) {
  if (scopes.length === 0) return section('Scopes', null, element('p', {}, 'The trace has no scopes here.'));
  const search = element('input', { type: 'search', placeholder: 'Filter by name', ariaLabel: 'Filter by name' });
  return section('Scopes', [search, legend(statesOf(scopes))],
    table([nameColumn('Scope'), ...scopeColumns(scopes)], scopes,
      { details: scopeDetails, search, all: rows.scopes, key: 'scope' }));
}

function treeSection({ tree, rows }) {
  if (!tree || tree.length === 0) return null;
  const indented = (name, { depth }) => element('div', { style: `margin-left: ${Math.min(depth, 16)}em` },
    depth > 16 && `[${depth}] `, scopeLink(name));
  return section('Call tree', legend(statesOf(tree)),
    table([column('Scope', 'name', indented, { text: true }), ...scopeColumns(tree)], tree,
      { fixed: true, all: rows.tree }));
}

function threadsSection({ threads, rows }) {
  const name = (row) => (isAbsent(row.name) ? `${showCount(row.threads)} more finished threads` : row.name);
  const several = new Set(threads.map((row) => row.pid).filter(Boolean)).size > 1;
  const id = (number) => (isAbsent(number) ? '' : String(number));
  return threads.length > 0 && section('Threads', legend(statesOf(threads)), table([
    column('Thread', name, (text) => text, { text: true }),
    column('Pid', (row) => (several ? row.pid : null), id, { optional: true }),
    column('Tid', 'tid', id),
    column('Scopes', 'scope_count', showCount),
    ...stateColumns(threads),
    column('Preemptions', 'preemptions', showCount, { optional: true, minor: true }),
    column('Sleeps', 'sleeps', showCount, { optional: true, minor: true }),
  ], threads, { all: rows.threads }));
}
