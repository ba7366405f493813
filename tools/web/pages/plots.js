// The plots, by Chart.js. A point of a series is [time, greatest], or [time, greatest, least, mean, count] if it stands
// for several values.
/* global Chart, axis, dragToZoom, element, onViewChange, showCount, showDuration, showNumber, showTime, shownRange */
/* exported counterPlot, durationPlot, histogram */
'use strict';

const REACH = 8; // how many pixels beside a point still mean it

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const darkness = matchMedia('screen and (prefers-color-scheme: dark)');

// Draws `configure()` when it comes near the screen, so that a page of many plots opens at once.
function plot(caption, configure) {
  const canvas = element('canvas', { role: 'img' });
  const frame = element('div.plot', {}, canvas);
  const figure = element('figure', {}, element('figcaption', {}, caption), frame);
  canvas.setAttribute('aria-label', figure.textContent);
  const chart = () => Chart.getChart(canvas);
  const draw = () => {
    if (chart()) chart().destroy();
    Object.assign(Chart.defaults, { color: colour('faint'), borderColor: colour('line'), animation: false });
    Object.assign(Chart.defaults.font, { family: 'system-ui, sans-serif', size: 11 });
    Chart.defaults.maintainAspectRatio = false;
    Chart.defaults.plugins.legend.display = false;
    Chart.defaults.plugins.tooltip.displayColors = false;
    new Chart(canvas, configure());
  };
  const redraw = () => chart() && figure.isConnected && draw();
  new IntersectionObserver((entries) => !chart() && entries.some((entry) => entry.isIntersecting) && draw(),
    { rootMargin: '1500px' }).observe(figure);
  darkness.addEventListener('change', redraw);
  window.addEventListener('beforeprint', () => figure.isConnected && draw());
  return { figure, frame, chart, redraw };
}

// The point that a pointer means. Of those at its time, that is the lowest one above it, which is the spike that it is
// on. If none is above it, that is the highest.
function pointAt({ scales, pointing: { points, holds } }, x, y) {
  let best = { index: -1, rank: [Infinity] };
  points.forEach(([time, value], index) => {
    const from = scales.x.getPixelForValue(time);
    const next = index + 1 < points.length ? scales.x.getPixelForValue(points[index + 1][0]) : scales.x.right;
    const aside = Math.max(from - x, x - (holds ? next : from), 0);
    if (aside > 0 && (from < scales.x.left - 1 || from > scales.x.right + 1)) return;
    const height = y - scales.y.getPixelForValue(value);
    const rank = [aside <= REACH ? 0 : aside, height >= -REACH ? 0 : 1, Math.abs(height) + aside];
    const differs = rank.findIndex((part, at) => part !== best.rank[at]);
    if (rank[differs] < best.rank[differs]) best = { index, rank };
  });
  return best.index;
}

Chart.Interaction.modes.pointAt = (chart, event) => {
  const index = pointAt(chart, event.x, event.y);
  return index < 0 ? [] : [{ datasetIndex: 0, index, element: chart.getDatasetMeta(0).data[index] }];
};

const isThinned = (points) => points.some((point) => point.length > 2);

// One figure of each point, by its index. It holds until the next point.
function line(points, index, style) {
  const data = points.map((point) => ({ x: point[0], y: point[point.length > 2 ? index : 1] }));
  const colours = { borderColor: colour('plot'), backgroundColor: colour('band') };
  return { data, ...colours, borderWidth: 1.25, stepped: true, pointRadius: points.length < 20 ? 2 : 0, ...style };
}

// The last point holds until `end`.
function tail(points, index, end, style) {
  const last = points[points.length - 1];
  return line([last, [end, ...last.slice(1)]], index, { pointRadius: 0, ...style });
}

// Options: `holds`, whether a value lasts until the next; `datasets()`, `yAxis(shown, range)` and `plugin`, for
// Chart.js; `label(point)`; and `click(point, chart, x, y)`.
function plotOverTime(caption, points, whole, { holds, datasets, yAxis, label, plugin = { id: 'none' }, click }) {
  let drawn = whole;
  const made = plot(caption, () => {
    drawn = shownRange(whole);
    const endOf = (index) => (holds ? points[index + 1]?.[0] ?? Infinity : points[index][0]);
    const shown = points.filter(([time], index) => time <= drawn.to && endOf(index) >= drawn.from);
    const callbacks = {
      title: ([item]) => `at ${showTime(points[item.dataIndex][0])}`,
      label: (item) => label(points[item.dataIndex]),
    };
    const beforeInit = (chart) => {
      chart.pointing = { points, holds };
    };
    return {
      type: 'line',
      data: { datasets: datasets() },
      plugins: [plugin, { id: 'pointing', beforeInit }],
      options: {
        parsing: false,
        interaction: { mode: 'pointAt' },
        scales: { x: axis('time', 8, { min: drawn.from, max: drawn.to }), y: yAxis(shown, drawn) },
        plugins: { tooltip: { callbacks } },
      },
    };
  });
  made.frame.classList.add('zoomable');
  dragToZoom(made.frame, made.chart, (x, y) => click && click(points[pointAt(made.chart(), x, y)], made.chart(), x, y));
  onViewChange(() => {
    const { from, to } = shownRange(whole);
    if (from !== drawn.from || to !== drawn.to) made.redraw();
  });
  return made.figure;
}

function valueLabel([, greatest, least, mean, count], show) {
  if (!count) return [show(greatest)];
  return [`max ${show(greatest)}`, `mean ${show(mean)}`, `min ${show(least)}`, `of ${showCount(count)} values`];
}

const pixelOf = ({ scales: { x, y } }, mark) => [x.getPixelForValue(mark.time), y.getPixelForValue(mark.duration_ns)];

// Marks the explained hitches on the plot, and numbers the worst of those that lie together. Each has a `rank`, a
// `time` and a `duration_ns`.
function rankMarks(marks) {
  const afterDatasetsDraw = (chart) => {
    const { ctx, chartArea } = chart;
    ctx.save();
    Object.assign(ctx, { fillStyle: colour('mark'), font: '600 12px system-ui, sans-serif', textAlign: 'center' });
    const numbered = [];
    for (const mark of marks) {
      const [x, y] = pixelOf(chart, mark);
      if (x < chartArea.left - 1 || x > chartArea.right + 1) continue;
      ctx.beginPath();
      ctx.arc(x, y, 3, 0, 2 * Math.PI);
      ctx.fill();
      if (numbered.some((other) => Math.abs(other.x - x) < 16 && Math.abs(other.y - y) < 24)) continue;
      numbered.push({ x, y });
      ctx.fillText(mark.rank, x, y - 7);
    }
    ctx.restore();
  };
  return { id: 'ranks', afterDatasetsDraw };
}

// Frames follow one another and make a line. Spans may overlap, so are dots. A click calls `choose(point, mark)`.
function durationPlot(row, range, marks, overlapping, choose) {
  const points = row.series;
  const withMean = isThinned(points) && !overlapping;
  const caption = ['Duration by start time', isThinned(points) && ': the longest in each step of time',
    withMean && ', and the mean in grey', '. Drag to zoom, and click a spike for its cause.'];
  const last = points[points.length - 1];
  const isOpen = (point) => !overlapping && point === last && point[1] === row.longest_open_ns;
  const markOf = (point) => marks.find((mark) => mark.time === point[0]);
  return plotOverTime(caption, points, range, {
    holds: !overlapping,
    plugin: rankMarks(marks),
    datasets: () => (overlapping ? [line(points, 1, { showLine: false, pointRadius: 1.5 })] : [
      line(points, 1, { fill: 'origin', order: 1 }),
      tail(points, 1, last[0] + last[1], { fill: 'origin', order: 1, borderDash: isOpen(last) ? [4, 3] : [] }),
      ...(withMean ? [line(points, 3, { borderColor: colour('faint'), stepped: false })] : []),
    ]),
    yAxis: (shown, { from, to }) => axis('time', 6, {
      min: 0,
      max: 1.15 * Math.max(1, ...shown.map((point) => point[1]),
        ...marks.filter((mark) => mark.time >= from && mark.time <= to).map((mark) => mark.duration_ns)),
    }),
    label: (point) => [...valueLabel(point, showDuration), ...(isOpen(point) ? ['and had not ended'] : []),
      ...(markOf(point) ? [`Hitch ${markOf(point).rank}: click for its cause`] : [])],
    click: (point, chart, x, y) => {
      const distance = (mark) => Math.hypot(pixelOf(chart, mark)[0] - x, pixelOf(chart, mark)[1] - y);
      const near = marks.find((mark) => distance(mark) <= 2 * REACH);
      if (point || near) choose(point, (point && markOf(point)) || near);
    },
  });
}

// Where points stand for several, the line is their mean, in a band from least to most. `kind` is a key of UNITS.
function counterPlot(caption, points, range, kind, show) {
  const edge = () => ({ borderWidth: 1, borderColor: colour('band'), pointRadius: 0 });
  return plotOverTime([caption, isThinned(points) && ' · mean and range'], points, range, {
    holds: true,
    datasets: () => [line(points, 3), tail(points, 3, range.to),
      ...(isThinned(points) ? [line(points, 2, edge()), line(points, 1, { ...edge(), fill: '-1' })] : [])],
    yAxis: (shown) => {
      const values = (shown.length > 0 ? shown : points).flatMap((point) => point.slice(1, 3));
      const [least, most] = [Math.min(...values), Math.max(...values)];
      const margin = (most - least) / 20 || Math.abs(most) / 20 || 1;
      return axis(kind, 5, { min: least >= 0 ? Math.max(least - margin, 0) : least - margin, max: most + margin });
    },
    label: (point) => valueLabel(point, show),
  });
}

// A bar is [from, to, count]. Counts are on a logarithmic scale, so that one hitch in a million still shows.
function histogram(bars) {
  const title = ([item]) => bars[item.dataIndex].slice(0, 2).map(showDuration).join(' to ');
  const labels = bars.map((bar) => showDuration(bar[0]));
  const unlessRepeated = (index) => (labels[index] === labels[index - 1] ? null : labels[index]);
  const powersOfTen = (scale) => {
    scale.ticks = [];
    for (let value = 1; value <= scale.max; value *= 10) scale.ticks.push({ value });
  };
  return plot('Count by duration, on logarithmic scales', () => ({
    type: 'bar',
    data: {
      labels,
      datasets: [{
        data: bars.map((bar) => bar[2] || null),
        backgroundColor: colour('plot'),
        categoryPercentage: 1,
        maxBarThickness: 40,
      }],
    },
    options: {
      interaction: { mode: 'index', intersect: false },
      scales: {
        x: { grid: { display: false }, ticks: { maxRotation: 0, autoSkipPadding: 16, callback: unlessRepeated } },
        y: {
          type: 'logarithmic',
          min: 0.5,
          suggestedMax: 10,
          afterBuildTicks: powersOfTen,
          ticks: { callback: (value) => showNumber(value, 'short') },
        },
      },
      plugins: { tooltip: { callbacks: { title, label: (item) => showCount(bars[item.dataIndex][2]) } } },
    },
  })).figure;
}
