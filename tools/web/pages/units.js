// Numbers for people. What was not measured is a dash, never 0.
/* exported isAbsent, showCount, showDuration, showNumber, showSize, showTime */
'use strict';

const isAbsent = (value) => value === null || value === undefined;

// Three significant digits, in the first unit that keeps the number below 1000.
function scaled(value, step, units) {
  if (isAbsent(value)) return '–';
  if (value === 0) return '0';
  let unit = 0;
  for (; Math.abs(value) >= 999.5 && unit + 1 < units.length; ++unit) value /= step;
  const decimals = unit === 0 ? 0 : (Math.abs(value) < 99.95) + (Math.abs(value) < 9.995);
  return `${value.toFixed(decimals)} ${units[unit]}`;
}

const showDuration = (nanoseconds) => scaled(nanoseconds, 1000, ['ns', 'µs', 'ms', 's']);
const showSize = (bytes) => scaled(bytes, 1024, ['B', 'KiB', 'MiB', 'GiB', 'TiB']);
const showCount = (count) => (isAbsent(count) ? '–' : count.toLocaleString('en-US'));

// A time since the trace's start, rounded down as the commands do, so that --from and --to find it again.
const showTime = (time) => `${(Math.floor(time / 1e3) / 1e6).toFixed(6)} s`;

const numberFormats = {
  plain: new Intl.NumberFormat('en-US', { maximumSignificantDigits: 6 }),
  short: new Intl.NumberFormat('en-US', { maximumSignificantDigits: 4, notation: 'compact' }),
  far: new Intl.NumberFormat('en-US', { maximumSignificantDigits: 4, notation: 'scientific' }),
};

// NaN and the infinities arrive as strings.
function showNumber(value, format = 'plain') {
  if (typeof value !== 'number') return isAbsent(value) ? '–' : String(value);
  if (Math.abs(value) > Number.MAX_SAFE_INTEGER || (value !== 0 && Math.abs(value) < 1e-4)) format = 'far';
  return format === 'plain' && Number.isInteger(value) ? showCount(value) : numberFormats[format].format(value);
}
