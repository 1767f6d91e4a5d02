// Changes the draft. The server rewrites its text and checks it, and writes the file only on save.
import { get, send } from './api.js';
import { h } from './dom.js';
import { attempt, isDirty, state, update } from './state.js';
import { ask, plural } from './widgets.js';

const maxUndo = 100;

// Each change starts from the outcome of the one before.
let last = Promise.resolve();
const inTurn = job => (last = last.then(job, job));

function redraft(request, id) {
  update({ pending: state.pending + 1 });
  return inTurn(async () => {
    try {
      const draft = await send('POST', 'draft', request());
      const history = draft.text === state.draft.text ? state.history : [...state.history, state.draft].slice(-maxUndo);
      state.refusals.delete(id);
      update({ draft, history, error: '' });
    } catch (error) {
      update(id ? { refusals: state.refusals.set(id, error.message) } : { error: error.message });
    }
    update({ pending: state.pending - 1 });
  });
}

// edit applies a function to the document. If that is refused, the field with this id says why.
export const edit = (change, id) => redraft(() => ({ text: state.draft.text, document: change(state.draft.document) }), id);

export const editText = text => redraft(() => ({ text }));

const startOver = changed => update({ refusals: new Map(), error: '', formVersion: state.formVersion + 1, ...changed });

export const undo = () => inTurn(() => {
  if (state.history.length > 0) startOver({ draft: state.history.at(-1), history: state.history.slice(0, -1) });
});

export const revert = () => attempt(inTurn(async () => {
  const saved = await get('pipeline');
  // Undo must not bring back a text that lacks another editor's change.
  startOver({ saved, draft: saved, history: saved.revision === state.saved.revision ? [...state.history, state.draft] : [] });
}));

// followFile loads what another editor saved, but never in place of the user's changes.
export const followFile = () => inTurn(async () => {
  const saved = isDirty() ? state.saved : await get('pipeline').catch(() => state.saved);
  if (saved.revision !== state.saved.revision) startOver({ saved, draft: saved, history: [] });
});

export function save() {
  // A field hands over its text when it loses the focus.
  const focused = document.activeElement;
  focused.blur();
  focused.focus();
  return attempt(inTurn(() => saveDiscarding([])));
}

async function saveDiscarding(discard) {
  const [, refusal] = [...state.refusals].find(([id]) => document.getElementById(id)) ?? [];
  if (refusal) throw new Error(`Nothing was saved: ${refusal}`);
  try {
    const saved = await send('PUT', 'pipeline', { revision: state.saved.revision, text: state.draft.text, discard });
    update({ saved, draft: saved, status: { ...state.status, file: { revision: saved.revision } } });
  } catch (error) {
    if (error.problems) throw new Error('Nothing was saved, because the pipeline has mistakes.');
    if (!error.losses) throw error;
    if (await confirmLosses(error.losses)) await saveDiscarding(error.losses.map(loss => loss.actor));
  }
}

const confirmLosses = losses => ask('This change cannot keep all state', [
  h('ul', {}, losses.map(loss =>
    h('li', {}, h('b', {}, loss.actor), ` holds ${loss.events ? plural(loss.events, 'event') : 'state'}, and ${loss.why}.`))),
  h('p', {}, 'Every other actor keeps what it holds.'),
], 'Discard that state and save', 'danger');
