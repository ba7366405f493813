// The flame graphs, with the outermost stacks at the top. A stack is [its parent's index or -1, its name, its weight].
/* global element, go, onViewChange, scopeLink, section, showDuration, showNumber */
/* exported flameSection */
'use strict';

const NARROWEST_FLAME = 0.004; // of the graph's width

// A name has the same hue wherever it is.
const hueOf = (name) => [...name].reduce((hash, letter) => (hash * 31 + letter.codePointAt(0)) % 997, 7) % 50;

function flameSection({ stacks, total, is_time: isTime, is_sampled: isSampled, sampled }) {
  if (stacks.length === 0) return null;
  const key = isSampled ? 'samples' : 'flame';
  const children = new Map([[-1, []], ...stacks.map((stack, index) => [index, []])]);
  stacks.forEach(([parent], index) => children.get(parent).push(index));
  const weightOf = (index) => (index < 0 ? total : stacks[index][2]);
  const describe = (index) => `${(isTime ? showDuration : showNumber)(weightOf(index))}, ` +
    `${((100 * weightOf(index)) / total).toFixed(1)}%`;

  function barOf(index, left, width) {
    const name = index < 0 ? 'all' : stacks[index][1];
    const style = `left: ${100 * left}%; width: ${100 * width}%; --hue: ${hueOf(name)}`;
    const onclick = () => go({ [key]: index < 0 ? null : index, place: null });
    return element('button', { style, onclick, title: `${name}: ${describe(index)}` }, name);
  }

  const graph = element('div.flame');
  const caption = element('span.faint.clipped');
  let drawn = null;
  onViewChange((state) => {
    const focus = children.has(Number(state[key])) ? Number(state[key]) : -1;
    if (focus === drawn) return;
    drawn = focus;
    const rows = [];
    for (let outer = focus; outer >= 0; outer = stacks[outer][0]) rows.unshift([barOf(stacks[outer][0], 0, 1)]);
    const add = (index, depth, left) => {
      const width = weightOf(index) / weightOf(focus);
      if (width < NARROWEST_FLAME) return;
      (rows[depth] = rows[depth] || []).push(barOf(index, left, width));
      for (const child of children.get(index)) {
        add(child, depth + 1, left);
        left += weightOf(child) / weightOf(focus);
      }
    };
    add(focus, rows.length, 0);
    graph.replaceChildren(...rows.map((bars) => element('div.bars', {}, bars)));
    caption.replaceChildren(...(focus >= 0 ? [scopeLink(stacks[focus][1]), `: ${describe(focus)}`]
      : [`${isSampled ? `Samples of ${sampled}` : 'Time'} by stack, on all threads. Click a bar to widen it.`]));
  });
  return section(isSampled ? 'Samples' : 'Flame graph', caption, graph);
}
