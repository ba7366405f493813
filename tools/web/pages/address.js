// The state of the view, which is kept after the # of the page's address. So it can be sent to someone, and the
// browser's Back button undoes a step. In "#hitch-2&from=100&to=200", the first word is the place that is shown.
/* exported addressOf, announceView, go, onViewChange, view */
'use strict';

function view() {
  const entries = [...new URLSearchParams(location.hash.slice(1))];
  const place = entries.length > 0 && entries[0][1] === '' ? entries.shift()[0] : null;
  return { ...Object.fromEntries(entries), place };
}

// The present view with some changes. A value of null removes its key.
function addressOf(changes) {
  const { place, ...rest } = { ...view(), ...changes };
  const pairs = new URLSearchParams(Object.entries(rest).filter(([, value]) => value !== null)).toString();
  return `#${[place && encodeURIComponent(place), pairs].filter(Boolean).join('&')}`;
}

const viewListeners = [];
const onViewChange = (listener) => viewListeners.push(listener);
const announceView = () => viewListeners.forEach((listener) => listener(view()));
window.addEventListener('popstate', announceView);

// Setting the hash would scroll the page, and do nothing if it is the same.
function go(changes) {
  const address = addressOf(changes);
  if (address !== (location.hash || '#')) history.pushState(null, '', address);
  announceView();
}
