// Shows the Perfetto UI in a frame, and posts the trace to it. A tab of its own is the second choice, since browsers
// open one only after a click.
'use strict';

const PING_INTERVAL_MS = 100;
const WARNING_DELAY_MS = 10000;

const byId = (id) => document.getElementById(id);
const offer = JSON.parse(byId('data').textContent);
let download = null;
let shown = false;

function showProblem(reason, withAdvice = false) {
  byId('reason').textContent = reason;
  byId('advice').hidden = !withAdvice;
  byId('problem').hidden = false;
}

// The server stops once it has sent the trace. So the trace is fetched only when it is needed, and then kept.
function fetchTrace() {
  download = download || fetch(offer.trace).then(async (response) => {
    if (!response.ok) throw new Error(response.statusText);
    const trace = await response.blob();
    byId('status').textContent = `${offer.title} · tacho view has ended, so this page cannot be reloaded.`;
    return trace;
  }).catch((error) => {
    download = null;
    throw new Error(`The trace did not arrive (${error.message}). Run tacho view again.`);
  });
  return download;
}

// The UI drops messages until it is ready, and then answers each PING. A browser does not tell a page why another
// site has failed to load, so a missing answer is the only sign of that.
function whenReady(ui) {
  return new Promise((resolve, reject) => {
    const pings = setInterval(() => ui.postMessage('PING', '*'), PING_INTERVAL_MS);
    const warning = setTimeout(() => {
      if (!shown) showProblem(`The Perfetto UI at ${offer.origin} has not loaded.`, true);
    }, WARNING_DELAY_MS);
    window.addEventListener('message', (message) => {
      if (message.source !== ui || message.data !== 'PONG') return;
      clearInterval(pings);
      clearTimeout(warning);
      if (message.origin === offer.origin) resolve();
      else reject(new Error(`The UI has moved to ${message.origin}. Give that address to --ui.`));
    });
  });
}

async function handOver(ui) {
  await whenReady(ui);
  const buffer = await (await fetchTrace()).arrayBuffer();
  ui.postMessage({ perfetto: { buffer, title: offer.title } }, offer.origin, [buffer]);
  byId('problem').hidden = true;
  shown = true;
  ui.focus();
}

async function openInFrame() {
  byId('status').textContent = `Loading the Perfetto UI from ${offer.origin}…`;
  byId('ui').allow = 'clipboard-write';
  byId('ui').src = offer.ui;
  await handOver(byId('ui').contentWindow);
}

async function openInTab() {
  const tab = window.open(offer.ui);
  if (!tab) throw new Error('The browser has blocked the new tab. Allow pop-ups for this page.');
  await handOver(tab);
}

async function saveTrace() {
  const link = document.createElement('a');
  link.href = URL.createObjectURL(await fetchTrace());
  link.download = offer.trace.split('/').pop();
  link.click();
}

const attempt = (action) => action().catch((error) => showProblem(error.message));

document.title = `${offer.title} · Tacho`;
byId('open').addEventListener('click', () => attempt(openInTab));
byId('save').addEventListener('click', () => attempt(saveTrace));
attempt(openInFrame);
