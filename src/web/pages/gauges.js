// Who has booked how much, of the pool and of each node.

import {nodeAddress} from './address.js';
import {h} from './dom.js';
import {badge, bar, colourOf, phrases, text, tile} from './parts.js';
import {amount, capital, counted, percent, resources, size, visible} from './words.js';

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
export function cardBar({label, model, jobs, outsiders, booked, obstacle}) {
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
