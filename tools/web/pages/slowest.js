// The hitches: how many there were, their roots, and the worst with their causes.
/* global column, element, legend, link, list, onViewChange, picture, section, showCount, showDuration, showTime,
   stackedBar, table, withScopeLinks */
/* exported slowestSection */
'use strict';

const FIRST_EXPLAINED = 3;

function causesOf({ causes }) {
  const causeOf = ({ kind, excess_ns: time, text: [what, ...more] }) => element('div.cause', {},
    element('b', { style: `border-color: var(--${kind})` }, `+${showDuration(time)}`),
    element('div', {}, withScopeLinks(what), more.map((line) => element('div.faint', {}, withScopeLinks(line)))));
  return causes.filter((cause) => cause.text).map(causeOf);
}

// `longest` is the duration that a whole bar stands for. `showInPlot` is null if there is no plot of it.
function explanation(slow, longest, showInPlot) {
  const excess = slow.causes.reduce((sum, cause) => sum + cause.excess_ns, 0);
  const parts = [
    { kind: 'rest', time: slow.duration_ns - excess },
    ...slow.causes.map(({ kind, scope, excess_ns: time }) => ({ kind, time, name: `${scope}, ${kind}` })),
  ];
  const id = `hitch-${slow.rank}`;
  const onclick = () => showInPlot({ from: slow.time - 5 * slow.duration_ns, to: slow.time + 6 * slow.duration_ns });
  return element('article', { id },
    element('div', {},
      element('h3', {}, slow.hitch && element('span.rank', {}, String(slow.rank)),
        link({ place: id }, `${showDuration(slow.duration_ns)} at ${showTime(slow.time)}`)),
      stackedBar(parts, longest),
      showInPlot && element('button.more', { onclick }, 'Zoom to it')),
    element('div', {},
      element('div', {}, withScopeLinks(slow.text)),
      causesOf(slow),
      slow.levels.map((line) => element('div.faint', {}, line)),
      element('code', { title: 'Opens it in the Perfetto UI' }, slow.command)),
    picture(slow));
}

function rootsTable(roots, explained) {
  const whole = Math.max(...roots.map((root) => root.excess_ns));
  const worst = (rank) => rank <= explained && link({ place: `hitch-${rank}` }, `hitch ${rank}`);
  const marked = (show) => (value, { estimated }) => `${estimated ? '~' : ''}${show(value)}`;
  return element('div.roots', {}, table([
    column('Root', 'text', withScopeLinks, { text: true }),
    column('Hitches', 'hitches', marked(showCount)),
    column('Excess', 'excess_ns', marked(showDuration)),
    column('', 'excess_ns', (time, { kind }) => stackedBar([{ kind, time }], whole), { wide: true }),
    column('Worst', 'worst', worst),
  ], roots, { fixed: true }));
}

// `plotOf(slow)` gives a function that shows a range of its plot, or null.
function slowestSection({ slowest, overview, roots, phases, unknowns }, plotOf) {
  if (slowest.length === 0) return null;
  const longest = Math.max(...slowest.map((slow) => slow.duration_ns));
  const kinds = new Set(slowest.flatMap((slow) => slow.causes.map((cause) => cause.kind)));
  const articles = slowest.map((slow) => explanation(slow, longest, plotOf(slow)));
  const showAll = () => more.replaceWith(...articles.slice(FIRST_EXPLAINED));
  const more = element('button.more', { onclick: showAll }, `Show all ${articles.length}`);
  onViewChange(({ place }) => articles.some((article) => article.id === place && !article.isConnected) && showAll());
  return section('Slowest', legend(['rest', ...kinds]),
    overview.map((line) => element('p', {}, line)),
    roots.length > 0 && rootsTable(roots, slowest.length),
    phases.map((phase) => element('div.phase', {}, withScopeLinks(phase.text), causesOf(phase))),
    articles.slice(0, FIRST_EXPLAINED),
    articles.length > FIRST_EXPLAINED && more,
    unknowns.length > 0 && element('details.faint', {},
      element('summary', {}, 'What this trace cannot tell, and which settings would'), list(unknowns)));
}
