import { get } from './api.js';
import { h, patch } from './dom.js';
import { save } from './draft.js';
import { graphView } from './graph.js';
import { headerView, noticesView, problemsView } from './header.js';
import { inspectorView } from './inspector.js';
import { startPolling } from './poll.js';
import { sendView } from './send.js';
import { changes, isDirty, state, update } from './state.js';
import { watchView } from './watch.js';
import { empty } from './widgets.js';

const page = document.getElementById('page');

function draw() {
  document.title = `${isDirty() ? '• ' : ''}${state.saved.name} · Polyp`;
  patch(page,
    headerView(),
    noticesView(),
    h('main', { 'aria-busy': state.pending > 0 },
      h('div', { id: 'stage' }, graphView(), problemsView()), inspectorView(), h('div', { id: 'bench' }, sendView(), watchView())));
}

// Removing a field that has the focus fires its events, which must not start a second drawing.
let drawing = false;

function drawOnce() {
  if (drawing) return queueMicrotask(drawOnce);
  drawing = true;
  try {
    draw();
  } finally {
    drawing = false;
  }
}

function saveOnCtrlS(event) {
  if (event.key !== 's' || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  save();
}

try {
  const [types, saved, status] = await Promise.all(['types', 'pipeline', 'status'].map(path => get(path)));
  changes.addEventListener('update', drawOnce);
  update({ types, saved, draft: saved, status });
  new ResizeObserver(() => requestAnimationFrame(drawOnce)).observe(document.getElementById('canvas'));
  addEventListener('keydown', saveOnCtrlS);
  addEventListener('beforeunload', event => isDirty() && event.preventDefault());
  startPolling();
} catch (error) {
  patch(page, empty(error.message));
  throw error;
}
