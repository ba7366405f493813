// Lays the report out. Its data is that of `tacho report --json`, with what html_report.cpp adds.
/* global announceView, countersSection, durationsSection, element, flameSection, flowsSection, go, instantsSection,
   link, list, locksSection, onViewChange, poolsSection, scopeNames, scopesSection, section, showTime,
   slowestSection, threadsSection, tracksSection, treeSection, zoomBar */
'use strict';

function heading(report, sections) {
  const { range } = report;
  const linkTo = (part) => link({ place: part.id }, part.querySelector('h2').textContent);
  return element('header', {},
    element('div.row', {}, element('h1', {}, report.file), element('nav.row.last', {}, sections.map(linkTo))),
    report.processes.map((facts) => element('p.faint', {}, facts.join(' · '))),
    range.chosen && element('p', {}, `Only what begins from ${showTime(range.from)} to ${showTime(range.to)}.`),
    report.thread && element('p', {}, `Only the thread ${report.thread}.`));
}

function caveatsSection({ damage, notes }) {
  const lines = [...damage.map((text) => `The file is damaged: ${text}`), ...notes];
  return lines.length > 0 && Object.assign(section('Caveats', null, list(lines)), { className: 'warning' });
}

function showPlace({ place }) {
  document.querySelector('.shown')?.classList.remove('shown');
  const target = place && document.getElementById(place);
  if (!target) return;
  target.classList.add('shown');
  target.scrollIntoView();
}

function showReport(report) {
  report.slowest.forEach((each, index) => Object.assign(each, { rank: index + 1 }));
  report.scopes.forEach((row) => scopeNames.add(row.name));
  const plotOf = ({ frame, name }) => {
    const [key, rows] = frame ? ['frames', report.frames] : ['spans', report.scopes];
    const show = (range) => go({ ...range, [key]: name, place: key });
    return rows.some((row) => row.name === name && row.series) ? show : null;
  };
  const sections = [
    caveatsSection(report),
    durationsSection('Frames', report.frames, report, false),
    durationsSection('Spans', report.scopes, report, true),
    slowestSection(report, plotOf),
    tracksSection(report),
    scopesSection(report),
    ...report.flames.map(flameSection),
    treeSection(report),
    countersSection(report),
    locksSection(report),
    poolsSection(report),
    flowsSection(report),
    instantsSection(report),
    threadsSection(report),
  ].filter(Boolean);
  document.title = `${report.file} · Tacho report`;
  document.getElementById('report').append(heading(report, sections), ...sections, zoomBar(report.range));
  onViewChange(showPlace);
  announceView();
}

showReport(JSON.parse(document.getElementById('data').textContent));
