// The panel of the selected actor.
import { h } from './dom.js';
import { holdingView } from './holding.js';
import { settingsView } from './settings.js';
import { choose, selectActor, selectedActor, state, typeOf } from './state.js';
import { addLink, receiversOf, removeLink, sendersOf } from './structure.js';
import { at, scalar } from './tree.js';
import { button, empty, form, labelled, removeButton, select, tabs } from './widgets.js';

export function inspectorView() {
  const actor = selectedActor();
  if (!actor) return null;
  const close = () => {
    selectActor(null);
    document.getElementById(`actor-${actor.index}`).focus();
  };
  const view = { now: holdingView, settings: settingsView, links: linksView }[state.actorTab];
  const editable = state.draft.document || state.actorTab === 'now';
  return h('aside', { id: 'inspector', 'aria-label': `Actor ${actor.name}`, onkeydown: event => void (event.key === 'Escape' && close()) },
    h('div', { class: 'heading' },
      h('div', { class: 'row' },
        h('h2', {}, actor.name), h('span', { class: 'tag' }, actor.type), h('span', { class: 'grow' }),
        button('×', close, { class: 'quiet icon', 'aria-label': 'Close' })),
      h('p', { class: 'help' }, typeOf(actor)?.summary)),
    tabs('Actor', [['now', 'Now'], ['settings', 'Settings'], ['links', 'Links']], state.actorTab, actorTab => choose({ actorTab, refusals: new Map() })),
    h('div', { class: 'body', role: 'tabpanel', 'aria-labelledby': `tab-${state.actorTab}`, 'data-key': `${actor.index} ${state.actorTab}` },
      editable ? view(actor) : empty("Forms cannot edit Coral's creation JSON. Change it under Source.")));
}

function linksView(actor) {
  const { actors, links } = state.draft.outline;
  const others = actors.filter(other => other !== actor);
  const end = (link, side) => scalar(at(state.draft.document, 'links', link.index, side));
  const linkView = link => h('li', {},
    h('div', { class: 'row' },
      h('code', { class: 'grow' }, `${end(link, 'from')} → ${end(link, 'to')}`),
      removeButton(`the link from ${end(link, 'from')} to ${end(link, 'to')}`, () => removeLink(link.index))),
    state.draft.problems.filter(problem => problem.key?.startsWith(`links[${link.index}]`)).map(problem => h('p', { class: 'mistake' }, problem.text)));
  const side = (id, title, existing, senders, receivers) => h('section', { id },
    h('h3', {}, title),
    existing.length > 0 ? h('ul', { class: 'links' }, existing.map(linkView)) : h('p', { class: 'help' }, 'No links.'),
    senders.length > 0 && receivers.length > 0 && form({ class: 'row bottom' }, ({ from, to }) => addLink(from, to),
      labelled('From', select({ name: 'from' }, senders)), labelled('To', select({ name: 'to' }, receivers)), h('button', {}, 'Link')));
  return [
    side('links-in', 'Receives', links.filter(link => link.to === actor.name), others.flatMap(sendersOf), receiversOf(actor)),
    side('links-out', 'Sends', links.filter(link => link.from === actor.name), sendersOf(actor), others.flatMap(receiversOf)),
  ];
}
