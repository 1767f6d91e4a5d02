// All that the page knows. It is drawn afresh from this after every change.
export const state = {
  types: [],
  // saved is the file as it was read, and draft is that with the user's changes.
  saved: null,
  draft: null,
  history: [],
  // formVersion changes whenever forms should forget what was typed into them.
  formVersion: 0,
  // refusals says, by a field's id, why what it holds could not be put in the draft.
  refusals: new Map(),
  // pending counts the changes that the server has yet to answer.
  pending: 0,

  // What the running pipeline last said.
  status: null,
  offline: false,
  keys: null,
  entries: [],
  points: [],

  // What the user has chosen. Selected is an actor's index.
  selected: null,
  actorTab: 'now',
  key: '',
  watchTab: 'results',
  frozen: false,
  output: '',
  field: '',
  input: '',
  events: new Map(),
  zoom: null,
  linking: null,
  sent: null,
  error: '',
};

export const changes = new EventTarget();

export function update(changed) {
  Object.assign(state, changed);
  changes.dispatchEvent(new Event('update'));
}

// choose is update for a change after which the running pipeline has something else to say.
export function choose(changed) {
  update(changed);
  changes.dispatchEvent(new Event('choose'));
}

// attempt shows the error of an action that fails.
export const attempt = action => action.then(() => choose({ error: '' }), error => choose({ error: error.message }));

export const isDirty = () => state.draft.text !== state.saved.text;

export const selectedActor = () => state.draft.outline.actors[state.selected];

export const selectActor = (index, more) => choose({ selected: index, keys: null, key: '', refusals: new Map(), ...more });

export const typeOf = actor => state.types.find(type => type.name === actor.type);
