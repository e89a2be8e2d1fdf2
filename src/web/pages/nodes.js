// The pool's machines: a card for each, and a page for one.

import {jobAddress, nodeAddress, parameter} from './address.js';
import {menu, pager, searchBox, table} from './controls.js';
import {h} from './dom.js';
import {runTable} from './lists.js';
import {watch} from './live.js';
import {badge, bar, colourOf, empty, heading, loaded, notice, pageAbout, panel, person, phrases, text, tile, trail}
  from './parts.js';
import {timelinePanel} from './timeline.js';
import {amount, capital, counted, duration, moment, now, percent, resources, sentence, size, visible}
  from './words.js';

/** @typedef {import('./parts.js').Segment} Segment */
/** @typedef {'cpus' | 'memory' | 'gpus'} Resource */

const MOST_CARDS = 8;
const MOST_OUTSIDERS = 3;
const RESOURCES = {
  cpus: {title: 'Cores', inWords: amount},
  memory: {title: 'Memory', inWords: size},
  gpus: {title: 'GPUs', inWords: amount},
};

/**
 * Who has booked how much.
 * @param {PoolNode | Pool} holder @param {Resource} resource
 */
function bookings(holder, resource) {
  const {title, inWords} = RESOURCES[resource];
  const {total, outside} = holder[resource];
  /** @type {Segment[]} */
  const segments = holder.users.map((user) => ({
    amount: user[resource], colour: colourOf(user.owner), label: `${visible(user.owner)}: ${inWords(user[resource])}`,
  }));
  segments.push({amount: outside, colour: '--quiet', look: 'hatched', label: `outside the queue: ${inWords(outside)}`});
  const shares = segments.filter((segment) => segment.amount > 0).map(({label}) => label).join(', ');
  return bar(`${title}, ${inWords(total)} in all. ${shares || 'None booked'}`, total, segments);
}

/** @param {PoolNode | Pool} holder */
export function resourceTiles(holder) {
  return /** @type {Resource[]} */ (['cpus', 'memory', 'gpus']).map((resource) => {
    const {title, inWords} = RESOURCES[resource];
    const {total, booked, free, used, outside} = holder[resource];
    const details = [`${inWords(free)} free`, used && `${inWords(used)} in use`,
      outside && `${inWords(outside)} outside`];
    return (total > 0 || resource !== 'gpus') && tile(`${title} booked`, inWords(booked), `of ${inWords(total)}`,
      bookings(holder, resource), h('small', phrases(details)));
  });
}

/** @param {Card} card */
function cardBar({label, model, jobs, outsiders, booked, obstacle}) {
  /** @type {Segment[]} */
  const segments = jobs.map((job) => ({
    amount: job.booked, colour: colourOf(job.owner), label: `${visible(job.owner)}: job ${job.id}`,
  }));
  if (outsiders.length > 0 || obstacle) {
    const users = outsiders.map(({owner}) => visible(owner || 'someone')).join(', ');
    const words = users ? `${users}, outside the queue` : obstacle ?? '';
    segments.push({amount: obstacle ? 1 - booked : 0.05, colour: '--quiet', look: 'hatched', label: words});
  }
  return bar(`GPU ${label} ${model ?? ''}: ${segments.map((each) => each.label).join(', ') || 'free'}`, 1, segments);
}

/** @param {Card} card */
function cardRow(card) {
  const {label, load, used_memory: used, obstacle, booked} = card;
  const isMeasured = load !== null && (booked > 0 || card.outsiders.length > 0);
  const figures = isMeasured ? [percent(load), h('span.muted', ` · ${size(used ?? 0)}`)]
    : h('span.muted', obstacle ?? (booked > 0 ? 'booked' : 'free'));
  return [h('span.muted', {title: card.model}, `GPU ${label}`), cardBar(card), h('span.ratio', figures)];
}

/** @param {Outsider} outsider */
function outsiderLine({owner, program, cpus, memory, cards, is_past_grace: isPastGrace}) {
  const uses = cards.length > 0 ? `GPU ${cards.join(', ')}` : resources({cpus: Math.round(cpus * 10) / 10, memory});
  return h('li', h('span', {class: isPastGrace ? 'warn' : ''}, text(owner || 'someone'), ': ', text(program)), ' ',
    h('span.muted.unbroken', uses));
}

/** @param {PoolNode} node */
function nodeCard(node) {
  const row = (/** @type {Resource} */ resource) => {
    const {title, inWords} = RESOURCES[resource];
    const {booked, total} = node[resource];
    return h('div.gauge', h('span.muted', title),
      h('span.ratio', inWords(booked), h('span.muted', ` / ${inWords(total)}`)), bookings(node, resource));
  };
  return h('li.node', {key: node.name, class: node.takes_jobs ? '' : 'out'},
    h('header',
      h('h3', h('a.row-link', {href: nodeAddress(node.name)}, text(node.name))),
      node.state !== 'up' && badge(node.state),
      h('span.muted', node.jobs > 0 ? counted(node.jobs, 'job') : 'no jobs')),
    row('cpus'),
    row('memory'),
    node.cards.length > MOST_CARDS ? row('gpus') : node.cards.length > 0 && h('div.cards', node.cards.map(cardRow)),
    node.reason && h('p.remarks.warn', text(capital(node.reason))),
    node.outsiders.length > 0 && h('ul.remarks',
      h('li.outside', 'Outside the queue'),
      node.outsiders.slice(0, MOST_OUTSIDERS).map(outsiderLine),
      node.outsiders.length > MOST_OUTSIDERS && h('li.muted', `and ${node.outsiders.length - MOST_OUTSIDERS} more`)));
}

/** @param {PoolNode[]} nodes */
export const nodeCards = (nodes) => h('ul.nodes', nodes.map(nodeCard));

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
    h('div.tiles', resourceTiles(node)),
    node.cards.length > 0 && panel('GPUs', null, cardTable(node.cards)),
    panel('Running', null, loaded(runs, (page) => [
      page.items.length > 0 ? runTable(page.items) : empty('No job runs here'), pager(page, 'jobs')])),
    node.outsiders.length > 0 && panel('Outside the queue', null, outsiderTable(node.outsiders)),
    timelinePanel(node),
  ]);
}
