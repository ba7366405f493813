// Axes whose ticks are round numbers of one unit, and so never repeat a label.
/* global UNITS */
/* exported axis */
'use strict';

// `kind` is a key of UNITS.
function axis(kind, mostTicks, options = {}) {
  const { step, names } = UNITS[kind];
  let size = 1;
  let unit = '';
  const afterBuildTicks = (scale) => {
    const largest = Math.max(Math.abs(scale.min), Math.abs(scale.max));
    const power = Math.max(0, Math.min(Math.floor(Math.log(largest) / Math.log(step) + 1e-9), names.length - 1));
    [size, unit] = [step ** power, names[power]];
    // Ticks must be far enough apart for twelve digits to tell them apart.
    const least = Math.max((scale.max - scale.min) / mostTicks, largest * 1e-11, kind === 'number' ? 0 : 1) / size;
    const gap = [1, 2, 5, 10].map((factor) => factor * 10 ** Math.floor(Math.log10(least))).find((any) => any >= least);
    scale.ticks = [];
    for (let at = Math.ceil(scale.min / size / gap); at * gap * size <= scale.max; ++at) {
      scale.ticks.push({ value: at * gap * size });
    }
  };
  const callback = (value) => {
    const number = Number((value / size).toPrecision(12));
    return number === 0 ? '0' : `${number}${unit}`;
  };
  return { type: 'linear', afterBuildTicks, ticks: { callback, maxRotation: 0, autoSkipPadding: 12 }, ...options };
}
