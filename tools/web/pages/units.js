// Numbers for people. What was not measured is a dash, never 0.
/* exported UNITS, isAbsent, showCount, showDuration, showNumber, showSize, showTime */
'use strict';

const isAbsent = (value) => value === null || value === undefined;

const UNITS = {
  time: { step: 1000, names: [' ns', ' us', ' ms', ' s'] },
  size: { step: 1024, names: [' B', ' KiB', ' MiB', ' GiB', ' TiB'] },
  number: { step: 1000, names: ['', 'k', 'M', 'G', 'T', 'P', 'E'] },
};

// Three significant digits, in the first unit that keeps the number below 1000.
function scaled(value, { step, names }) {
  if (isAbsent(value)) return '–';
  if (value === 0) return '0';
  let unit = 0;
  for (; Math.abs(value) >= 999.5 && unit + 1 < names.length; ++unit) value /= step;
  const decimals = unit === 0 ? 0 : (Math.abs(value) < 99.95) + (Math.abs(value) < 9.995);
  return `${value.toFixed(decimals)}${names[unit]}`;
}

const showDuration = (nanoseconds) => scaled(nanoseconds, UNITS.time);
const showSize = (bytes) => scaled(bytes, UNITS.size);
const showCount = (count) => (isAbsent(count) ? '–' : count.toLocaleString('en-US'));

// A time since the trace's start, rounded down as the commands do, so that --from and --to find it again.
const showTime = (time) => `${(Math.floor(time / 1e3) / 1e6).toFixed(6)} s`;

const numberFormats = {
  plain: new Intl.NumberFormat('en-US', { maximumSignificantDigits: 6 }),
  short: new Intl.NumberFormat('en-US', { maximumSignificantDigits: 4 }),
  far: new Intl.NumberFormat('en-US', { maximumSignificantDigits: 4, notation: 'scientific' }),
};

// NaN and the infinities arrive as strings.
function showNumber(value, format = 'plain') {
  if (typeof value !== 'number') return isAbsent(value) ? '–' : String(value);
  if (Math.abs(value) > Number.MAX_SAFE_INTEGER || (value !== 0 && Math.abs(value) < 1e-4)) format = 'far';
  if (format === 'short' && Math.abs(value) >= 1000) return scaled(value, UNITS.number).replace(/\.0+(?=\D)/, '');
  return format === 'plain' && Number.isInteger(value) ? showCount(value) : numberFormats[format].format(value);
}
