// The list of nodes, and the page of one.

import {jobAddress, nodeAddress, parameter} from './address.js';
import {menu, pager, searchBox, table} from './controls.js';
import {h} from './dom.js';
import {cardBar, nodeCards, resourceTiles} from './gauges.js';
import {runTable} from './lists.js';
import {watch} from './live.js';
import {badge, empty, heading, loaded, notice, pageAbout, panel, person, text, trail} from './parts.js';
import {timelinePanel} from './timeline.js';
import {amount, capital, counted, duration, moment, now, percent, sentence, size} from './words.js';

export function nodesPage() {
  const query = {search: parameter('search'), state: parameter('state'), cursor: parameter('cursor'), limit: 48};
  /** @type {import('./controls.js').Choices} */
  const states = ['up', 'draining', 'drained', 'set-aside', 'away', 'dead'].map((state) => [state, capital(state)]);
  return {title: 'Nodes', content: [
    heading('Nodes', {actions: [searchBox('Find a node'), menu('State', 'state', [['', 'Any state'], ...states])]}),
    h('h2.unseen', 'Machines'),
    loaded(watch('/nodes', query), (page) => [
      page.items.length > 0 ? nodeCards(page.items) : empty('No node matches'), pager(page, 'nodes')]),
  ]};
}

/** @param {Card[]} cards */
function cardTable(cards) {
  return table('GPUs', cards, (card) => card.label, [
    {title: 'GPU', look: 'main', cell: (card) => [h('span.id', card.label), ' ', text(card.model)]},
    {title: 'Booked', look: 'progress', cell: (card) => [cardBar(card), card.obstacle && h('small', card.obstacle)]},
    {title: 'Held by', look: 'prose', cell: ({jobs, outsiders}) => h('div.legend',
      jobs.map(({id, owner}) => h('span', person(owner), ' ', h('a', {href: jobAddress(id)}, id))),
      outsiders.map(({owner}) => h('span', text(owner || 'someone'), h('span.muted', ' outside the queue'))))},
    {title: 'Load', look: 'number labelled', cell: ({load}) => load !== null && percent(load)},
    {title: 'Memory', look: 'number labelled', cell: ({used_memory: used, total_memory: total}) =>
      Boolean(total) && [used === null ? '–' : size(used), h('span.muted', ` / ${size(total ?? 0)}`)]},
  ]);
}

/** @param {Outsider[]} outsiders */
function outsiderTable(outsiders) {
  return table('Processes outside the queue', outsiders, (each) => each.pid, [
    {title: 'Process', look: 'main', cell: ({pid, program, is_past_grace: isPastGrace}) => [
      h('span.id', pid), ' ', text(program),
      isPastGrace && h('small.warn', 'Has run for longer than the house rule allows')]},
    {title: 'Owner', cell: ({owner}) => owner && person(owner)},
    {title: 'Cores', look: 'number labelled', cell: ({cpus}) => amount(cpus)},
    {title: 'Memory', look: 'number labelled', cell: ({memory}) => size(memory)},
    {title: 'GPUs', look: 'number labelled', cell: ({cards, gpu_memory: memory}) =>
      cards.length > 0 && [cards.join(', '), h('span.muted', ` · ${size(memory)}`)]},
    {title: 'Time', look: 'number', cell: ({since}) => since && duration(now() - moment(since))},
  ]);
}

/** @param {string} name */
export function nodePage(name) {
  const runs = watch('/runs', {node: name, cursor: parameter('cursor'), limit: 50});
  return pageAbout(name, watch(nodeAddress(name)), (/** @type {PoolNode} */ node) => [
    heading(text(node.name), {
      above: trail([['Pool', '/'], ['Nodes', '/nodes']]),
      beside: badge(node.state),
      below: `${counted(node.jobs, 'job')} · load average ${amount(node.load_average ?? 0)}`,
    }),
    node.reason && notice('warn', text(sentence(node.reason))),
    node.allocation && notice('info', 'This is an allocation on another cluster, through ',
      text(node.allocation.outlet),
      '. It takes only the jobs of ', person(node.allocation.owner),
      node.allocation.ends_at && `, for another ${duration(Math.max(0, moment(node.allocation.ends_at) - now()))}`,
      '.'),
    h('div.tiles', resourceTiles(node)),
    node.cards.length > 0 && panel('GPUs', null, cardTable(node.cards)),
    panel('Running', null, loaded(runs, (page) => [
      page.items.length > 0 ? runTable(page.items) : empty('No job runs here'), pager(page, 'jobs')])),
    node.outsiders.length > 0 && panel('Outside the queue', null, outsiderTable(node.outsiders)),
    timelinePanel(node),
  ]);
}
