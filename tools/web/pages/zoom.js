// The range of time that all plots show, and the drag that chooses it.
/* global element, go, onViewChange, showTime, view */
/* exported dragToZoom, shownRange, zoomBar */
'use strict';

const SHORTEST_DRAG = 5; // pixels; less is a click
const SHORTEST_RANGE = 100; // nanoseconds

const zoomTo = (from, to) => go({ from: Math.floor(from), to: Math.ceil(to), place: null });
const zoomOut = () => go({ from: null, to: null, place: null });

function shownRange(whole) {
  const [from, to] = [Math.max(Number(view().from), whole.from), Math.min(Number(view().to), whole.to)];
  return from < to ? { from, to } : whole;
}

// `chart()` gives what is drawn in `frame` now. A press that does not move calls `click`.
function dragToZoom(frame, chart, click) {
  const band = element('div.band', { hidden: true });
  frame.append(band);
  let start = null;
  const position = (event) => {
    const { left, right } = chart().chartArea;
    return Math.max(left, Math.min(event.clientX - frame.getBoundingClientRect().left, right));
  };
  const stop = () => {
    start = null;
    band.hidden = true;
  };
  frame.onpointerdown = (event) => {
    if (event.button === 0 && chart()) start = position(event);
  };
  frame.onpointermove = (event) => {
    if (start === null || Math.abs(position(event) - start) < SHORTEST_DRAG) return;
    frame.setPointerCapture(event.pointerId);
    band.hidden = false;
    band.style.left = `${Math.min(start, position(event))}px`;
    band.style.width = `${Math.abs(position(event) - start)}px`;
  };
  frame.onpointerup = (event) => {
    if (start === null) return;
    const pixels = [start, position(event)].sort((a, b) => a - b);
    const [from, to] = pixels.map((pixel) => chart().scales.x.getValueForPixel(pixel));
    stop();
    if (pixels[1] - pixels[0] >= SHORTEST_DRAG) zoomTo(from, Math.max(to, from + SHORTEST_RANGE));
    else click(pixels[0], event.clientY - frame.getBoundingClientRect().top);
  };
  frame.onpointercancel = stop;
  frame.ondblclick = zoomOut;
}

// It stays at the bottom of the window while the plots are zoomed.
function zoomBar(whole) {
  const text = element('span');
  const bar = element('div.zoom.row', { id: 'zoom' }, text,
    element('button.more', { onclick: zoomOut }, 'Reset zoom'));
  onViewChange(() => {
    const range = shownRange(whole);
    bar.hidden = range === whole;
    text.textContent = `Only the plots are zoomed, from ${showTime(range.from)} to ${showTime(range.to)}.`;
  });
  return bar;
}
