// Adds, renames and removes actors and links.
import { h } from './dom.js';
import { edit } from './draft.js';
import { selectActor, selectedActor, state } from './state.js';
import { append, at, object, put, scalar, text } from './tree.js';
import { ask, labelled, select } from './widgets.js';

const actors = () => state.draft.outline.actors;

// These spell a link's ends as a person would, without a port that goes without saying.
export const senderName = (actor, port) => (port === 'out' ? actor.name : `${actor.name}.${port}`);
export const receiverName = (actor, port) => (actor.inputs.length === 1 ? actor.name : `${actor.name}.${port}`);

export const sendersOf = actor => actor.outputs.map(port => senderName(actor, port));
export const receiversOf = actor => actor.inputs.map(port => receiverName(actor, port));

const adding = (root, list, item) => put(root, [list], append(at(root, list), item));
const linking = (root, from, to) => adding(root, 'links', object({ from: text(from), to: text(to) }));

export const addLink = (from, to) => edit(root => linking(root, from, to));

export const removeLink = index => edit(root => put(root, ['links', index], undefined));

const actorOfEnd = end => scalar(end).split('.')[0];

export async function removeActor({ index, name }) {
  const isApart = link => actorOfEnd(at(link, 'from')) !== name && actorOfEnd(at(link, 'to')) !== name;
  await edit(root => {
    const links = at(root, 'links')?.items;
    return put(links ? put(root, ['links'], { items: links.filter(isApart) }) : root, ['actors', index], undefined);
  });
  selectActor(null);
  document.getElementById('add-actor').focus();
}

// renameActor also renames it in links, and where another actor collects from it.
export const renameActor = (index, name, id) => edit(root => {
  const old = scalar(at(root, 'actors', index, 'name'));
  if (!/^[\w-]{1,64}$/.test(name)) throw new Error('a name is 1 to 64 letters, digits, _ or -');
  if (name !== old && actors().some(actor => actor.name === name)) throw new Error(`there is already an actor called ${name}`);
  const links = (at(root, 'links')?.items ?? []).flatMap((_, i) => [['links', i, 'from'], ['links', i, 'to']]);
  const collects = at(root, 'actors').items.flatMap((actor, i) => {
    const collect = at(actor, 'collect');
    const steps = collect?.members?.map(member => member.key) ?? [...(collect?.items ?? []).keys()];
    return steps.flatMap(step => [['actors', i, 'collect', step], ['actors', i, 'collect', step, 'from']]);
  });
  return [...links, ...collects]
    .filter(path => old && actorOfEnd(at(root, ...path)) === old)
    .reduce((next, path) => put(next, path, text(name + scalar(at(root, ...path)).slice(old.length))),
      put(root, ['actors', index, 'name'], text(name)));
}, id);

function freeName(wanted) {
  let name = wanted;
  for (let n = 2; actors().some(actor => actor.name === name); n++) name = wanted + n;
  return name;
}

export async function addActor() {
  const summary = h('p', { class: 'help' }, state.types[0].summary);
  const onchange = event => (summary.textContent = state.types[event.target.selectedIndex].summary);
  const from = selectedActor() ? sendersOf(selectedActor())[0] ?? '' : '';
  const chosen = await ask('Add an actor', [
    labelled('Type', select({ name: 'type', onchange }, state.types.map(type => type.name))),
    summary,
    labelled('Name', h('input', { name: 'name', pattern: '[\\w\\-]{1,64}', title: 'Letters, digits, _ or -', placeholder: 'named after its type', autocomplete: 'off' })),
    labelled('Receives from', select({ name: 'from', value: from }, [['', 'nothing yet'], ...actors().flatMap(sendersOf)])),
  ], 'Add');
  if (!chosen) return;
  const name = freeName(chosen.name || chosen.type);
  const { inputs } = state.types.find(type => type.name === chosen.type);
  await edit(root => {
    const added = adding(root, 'actors', object({ name: text(name), type: text(chosen.type) }));
    return chosen.from && inputs.length > 0 ? linking(added, chosen.from, receiverName({ name, inputs }, inputs[0])) : added;
  });
  selectActor(actors().findIndex(actor => actor.name === name), { actorTab: 'settings' });
  document.getElementById('tab-settings')?.focus();
}
