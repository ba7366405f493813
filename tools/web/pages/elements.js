// The page's building blocks. Text enters the page here alone, and only ever as text nodes.
/* global addressOf, go, showDuration */
/* exported element, figures, legend, link, list, scopeLink, scopeNames, section, stackedBar, withScopeLinks */
'use strict';

// `kind` is a tag with any classes, such as "p.faint". Children may be nested in arrays, and are skipped if false.
function element(kind, properties, ...children) {
  const [tag, ...classes] = kind.split('.');
  const made = Object.assign(document.createElement(tag), properties);
  if (classes.length > 0) made.classList.add(...classes);
  made.append(...children.flat(Infinity).filter(Boolean));
  return made;
}

// `beside` goes into the line of the heading.
function section(title, beside, ...contents) {
  const heading = element('div.row', {}, element('h2', {}, title), beside);
  return element('section', { id: title.toLowerCase().replace(/ /g, '-') }, heading, contents);
}

// Leads to the present view with these changes.
function link(changes, ...children) {
  const made = element('a', { href: addressOf(changes) }, children);
  const refresh = () => made.setAttribute('href', addressOf(changes));
  made.onpointerenter = made.onfocus = refresh;
  made.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(changes);
  };
  return made;
}

// The names that have a row in the table of scopes.
const scopeNames = new Set();
const scopeLink = (name) => (scopeNames.has(name) ? link({ place: 'scope', scope: name }, name) : name);

// A sentence has the names of scopes in quotes.
const withScopeLinks = (sentence) => sentence.split('"').map(
  (part, at) => [at > 0 && '"', at % 2 === 1 ? scopeLink(part) : part]);

const list = (lines) => element('ul', {}, lines.map((line) => element('li', {}, line)));

function figures(values) {
  return element('dl.figures', {}, Object.entries(values).map(
    ([name, value]) => element('div', {}, element('dt', {}, name), element('dd', {}, value))));
}

const swatch = (kind, style = '') => element('i', { style: `background: var(--${kind}); ${style}` });
const legend = (kinds) => element('div.legend.last', {}, kinds.map((kind) => element('span', {}, swatch(kind), kind)));

// Each part has a `kind`, which picks its colour, a `time` and perhaps a `name`. The bar's width stands for `whole`.
function stackedBar(parts, whole) {
  const shown = parts.filter((part) => part.time > 0);
  const title = shown.map((part) => `${part.name || part.kind}: ${showDuration(part.time)}`).join('\n');
  return element('div.bar', { title, role: 'img' },
    shown.map((part) => swatch(part.kind, `width: ${(100 * part.time) / whole}%`)));
}
