// A table that sorts by any column.
/* global element, figures, isAbsent, onViewChange, showCount */
/* exported column, nameColumn, table */
'use strict';

const FIRST_ROWS = 25;

// `value` is a key of the rows, or a function of one. `show` gets the value and the row. `more` may give `help`, and
// say that the column is `text`, a `wide` picture, `minor`, or `optional`: left out if all its values are 0.
function column(title, value, show, more = {}) {
  return { title, value: typeof value === 'function' ? value : (row) => row[value], show, ...more };
}

const nameColumn = (title) => column(title, 'name', (name) => name, { text: true });

// What was not measured comes last in either direction.
function sortedBy(rows, { value, text }, descending) {
  const lacks = (row) => Number(isAbsent(value(row)) || (!text && Number.isNaN(Number(value(row)))));
  const compare = (a, b) => (text ? a.localeCompare(b, 'en', { numeric: true }) : a - b);
  return [...rows].sort(
    (a, b) => (lacks(a) || lacks(b) ? lacks(a) - lacks(b) : compare(value(a), value(b)) * (descending ? -1 : 1)));
}

// The line's first cell becomes a button that shows `details()` under it. Returns the line's parts that are to be seen.
function makeExpandable(line, details) {
  let extra = null;
  const button = element('button', { ariaExpanded: 'false' }, [...line.cells[0].childNodes]);
  const isOpen = () => button.getAttribute('aria-expanded') === 'true';
  button.onclick = () => {
    extra = extra || element('tr.details', {},
      element('td', { colSpan: line.cells.length }, element('div.pinned', {}, details())));
    button.setAttribute('aria-expanded', String(!isOpen()));
    if (isOpen()) line.after(extra);
    else extra.remove();
  };
  line.cells[0].append(button);
  return () => (isOpen() ? [line, extra] : [line]);
}

// Options: `details(row)` makes what a row expands to; `search` is an input that filters by name; `all` is how many
// rows the trace has; `fixed` keeps their order; the view may name one of the rows under `key`.
function table(allColumns, rows, { details, search, all = rows.length, fixed = false, key } = {}) {
  const columns = allColumns.filter((each) => !each.optional || rows.some((row) => each.value(row)));
  const classesOf = (each) => (each.text ? '.text' : each.wide ? '.wide' : '') + (each.minor ? '.minor' : '');
  const body = element('tbody');
  const more = element('button.more');
  const nothing = element('p.faint');
  let order = rows;
  let limit = FIRST_ROWS;

  function cellOf(each, row) {
    const cell = element(`td${classesOf(each)}`, {}, each.show(each.value(row), row));
    return Object.assign(cell, each.text ? { title: cell.textContent } : {});
  }

  // A narrow window has no room for the minor columns, whose figures are then among the details.
  const minorFigures = (row) => element('div.narrow', {}, figures(Object.fromEntries(
    columns.filter((each) => each.minor).map((each) => [each.title, each.show(each.value(row), row)]))));

  const parts = new Map();
  function linesOf(row) {
    if (!parts.has(row)) {
      const line = element('tr', {}, columns.map((each) => cellOf(each, row)));
      parts.set(row, details ? makeExpandable(line, () => [minorFigures(row), details(row)]) : () => [line]);
    }
    return parts.get(row)();
  }

  function fill() {
    const wanted = search ? search.value.trim().toLowerCase() : '';
    const matches = order.filter((row) => !wanted || row.name.toLowerCase().includes(wanted));
    body.replaceChildren(...matches.slice(0, limit).flatMap(linesOf));
    more.hidden = matches.length <= limit;
    more.textContent = `Show all ${showCount(matches.length)}`;
    nothing.hidden = matches.length > 0;
    nothing.textContent = wanted ? `No name matches “${search.value.trim()}”.` : '';
  }

  function reveal(row) {
    search.value = '';
    if (order.indexOf(row) >= limit) limit = Infinity;
    fill();
    const [line, extra] = linesOf(row);
    if (!extra) line.querySelector('button').click();
    line.id = key;
  }

  if (key) {
    onViewChange((state) => {
      document.getElementById(key)?.removeAttribute('id');
      const row = state.place === key && rows.find((each) => each.name === state[key]);
      if (row) reveal(row);
    });
  }

  const headings = columns.map((each) => {
    const heading = element(`th${classesOf(each)}`, { scope: 'col', title: each.help || '' });
    const onclick = () => {
      const before = heading.getAttribute('aria-sort');
      const descending = before ? before === 'ascending' : !each.text;
      headings.forEach((other) => other.removeAttribute('aria-sort'));
      heading.setAttribute('aria-sort', descending ? 'descending' : 'ascending');
      order = sortedBy(rows, each, descending);
      fill();
    };
    heading.append(fixed ? each.title : element('button', { onclick }, each.title));
    return heading;
  });

  more.onclick = () => {
    limit = Infinity;
    fill();
  };
  if (search) search.oninput = fill;
  fill();
  return [
    element('div.scroll', {}, element('table', {}, element('thead', {}, element('tr', {}, headings)), body)),
    nothing,
    more,
    all > rows.length && element('p.faint', {},
      `This page has ${showCount(rows.length)} of the trace's ${showCount(all)} rows; --top sets how many.`),
  ];
}
