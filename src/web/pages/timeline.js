// Runs over time, in a lane for each node's cores and one for each of its cards.

import {jobAddress, nodeAddress, parameter, remake, setAddress} from './address.js';
import {filtered, menu, pager, tabs, userMenu} from './controls.js';
import {h} from './dom.js';
import {arrowKeys} from './keys.js';
import {watch} from './live.js';
import {colourOf, empty, heading, isCluster, loaded, panel, person, text, tint} from './parts.js';
import {counted, duration, moment, number, resources, timeMarks, timeStep, visible, when} from './words.js';

/** @typedef {{span: Span, from: number, to: number}} Stay a span, with its times in seconds */
/** @typedef {{stay: Stay, offset: number, size: number, isFirst: boolean}} Piece */
/** @typedef {{from: number, to: number}} Period */

const MOST_SPANS = 1000;

/**
 * Gives each stay its part of a lane's height. One that fits in no single gap is split over several, so
 * that a full lane looks full.
 * @param {Stay[]} stays by their starts @param {number} capacity @param {(span: Span) => number} sizeOf
 */
function stack(stays, capacity, sizeOf) {
  const tolerance = 1e-6;
  /** @type {Piece[]} */
  const pieces = [];
  /** @type {Piece[]} */
  let present = [];
  for (const stay of stays) {
    present = present.filter((piece) => piece.stay.to > stay.from).sort((a, b) => a.offset - b.offset);
    const gaps = [...present, {offset: capacity, size: 0}].map(({offset}, index) => {
      const start = index > 0 ? present[index - 1].offset + present[index - 1].size : 0;
      return {offset: start, size: offset - start};
    });
    const wanted = sizeOf(stay.span);
    const fitting = gaps.find((gap) => gap.size + tolerance >= wanted);
    gaps[gaps.length - 1].size = Infinity;

    let left = wanted;
    for (const gap of fitting ? [fitting] : gaps) {
      const size = Math.min(left, gap.size);
      if (size < tolerance) continue;
      const piece = {stay, offset: gap.offset, size, isFirst: left === wanted};
      pieces.push(piece);
      present.push(piece);
      left -= size;
    }
  }
  return pieces;
}

/** @param {Span} span */
const title = ({id, set, runs, name}) => (runs > 1 ? `${set} ${name ?? ''} ×${number(runs)}` : `${id} ${name ?? ''}`);

/** @param {Stay} stay */
function describe({span, from, to}) {
  return [
    visible(title(span)),
    `${visible(span.owner)} · ${resources(span)}`,
    `${when(from)} to ${span.ended_at ? when(to) : 'now'} · ${duration(to - from)} · ${span.state}`,
  ].join('\n');
}

/** @param {number} part */
const share = (part) => `${(100 * part).toFixed(3)}%`;

/**
 * @param {string} label @param {Piece[]} pieces @param {number} capacity @param {number} height in pixels
 * @param {Period} period
 */
function lane(label, pieces, capacity, height, period) {
  const top = pieces.reduce((most, {offset, size}) => Math.max(most, offset + size), capacity);
  const place = (/** @type {number} */ time) => Math.max(0, (time - period.from) / (period.to - period.from));
  return h('div.lane', {key: label},
    h('span', label),
    h('div.track', {style: {height: `${height}px`}, role: 'group', 'aria-label': label},
      pieces.map(({stay, offset, size, isFirst}, index) => {
        const {span, from, to} = stay;
        const width = place(to) - place(from);
        const hasRoom = width * innerWidth > 64 && (height * size) / top >= 15;
        const words = describe(stay);
        return h('a.span', {
          key: `${span.id} ${from} ${isFirst || offset}`,
          class: [!span.ended_at && 'live', span.state === 'failed' && 'failed'].filter(Boolean).join(' '),
          href: span.runs > 1 ? setAddress(span.set) : jobAddress(span.id),
          tabindex: index === 0 ? 0 : -1,
          'aria-hidden': isFirst ? null : true,
          'aria-label': words,
          'data-tip': words,
          style: {
            ...tint(colourOf(span.owner)),
            right: share(1 - place(to)), width: share(width), bottom: share(offset / top), height: share(size / top),
          },
        }, hasRoom && span.state !== 'failed' && text(title(span)));
      })));
}

/** @param {PoolNode} node @param {Stay[]} stays @param {Period} period @param {boolean} isAlone */
function nodeLanes({name, cpus, cards}, stays, period, isAlone) {
  const height = Math.min(isAlone ? 256 : 96, Math.max(48, cpus.total * (isAlone ? 24 : 4)));
  return h('div.machine', {key: name, role: 'group', 'aria-label': name},
    h('a.name', {href: nodeAddress(name)}, text(name)),
    lane(counted(cpus.total, 'core'), stack(stays, cpus.total, (span) => span.cpus), cpus.total, height, period),
    cards.map(({label}) => {
      const onCard = stays.filter(({span}) => span.cards.includes(label));
      const pieces = stack(onCard, 1, (span) => Math.min(1, span.gpus / span.cards.length || 1));
      return lane(`GPU ${label}`, pieces, 1, isAlone ? 32 : 22, period);
    }));
}

/**
 * Unless a length was chosen, the empty time before the first run is left out.
 * @param {Timeline} timeline
 */
function periodOf({from, until, items}) {
  const period = {from: moment(from), to: moment(until)};
  if (parameter('since') || items.length === 0) return period;
  const busy = period.to - moment(items[0].started_at);
  const step = Math.max(60, timeStep(busy, 12)); // So that the scale seldom changes.
  return {from: Math.max(period.from, period.to - step * (Math.floor(busy / step) + 1)), to: period.to};
}

/** @param {Timeline} timeline @param {PoolNode[]} nodes */
function drawChart(timeline, nodes) {
  if (timeline.items.length === 0) return empty('No job ran in this period');
  const period = periodOf(timeline);
  /** @type {Map<string, Stay[]>} */
  const stays = new Map(nodes.map(({name}) => [name, []]));
  for (const span of timeline.items) {
    const to = span.ended_at ? moment(span.ended_at) : period.to;
    stays.get(span.machine)?.push({span, from: moment(span.started_at), to});
  }
  const marks = timeMarks(period.from, period.to, Math.min(12, Math.max(3, Math.floor(innerWidth / 120))));
  const owners = [...new Set(timeline.items.map(({owner}) => owner))].sort();

  return [
    h('div.timeline', {on: {keydown: arrowKeys}},
      h('div.axis', {'aria-hidden': true}, marks.map(({time, label}) => h('span', {
        key: time, style: {left: share((time - period.from) / (period.to - period.from))},
      }, h('span', label)))),
      nodes.map((node) => nodeLanes(node, stays.get(node.name) ?? [], period, nodes.length === 1))),
    h('footer.legend',
      owners.map((owner) => person(owner, filtered('user', parameter('user') ? '' : owner))),
      timeline.items.some(({state}) => state === 'failed') && h('span.key-failed', 'failed'),
      timeline.left_out > 0 && h('span.muted', `The ${number(timeline.left_out)} shortest runs are left out.`),
      timeline.complete_since &&
        h('span.muted', `Runs that ended before ${when(moment(timeline.complete_since))} may be missing.`)),
  ];
}

/** @param {Timeline} timeline @param {PoolNode[]} nodes */
function chart(timeline, nodes) {
  const inputs = [timeline, nodes.map(({name}) => name).join(), location.search, innerWidth];
  return remake('timeline', inputs, () => drawChart(timeline, nodes));
}

const periodTabs = () => tabs('Period', 'since',
  [['', 'Fit'], ['15m', '15m'], ['1h', '1h'], ['6h', '6h'], ['24h', '24h'], ['7d', '7d']]);

/** @param {string} node @returns {import('./live.js').Source<Timeline>} */
function watchTimeline(node) {
  return watch('/timeline', {since: parameter('since'), user: parameter('user'), node, limit: MOST_SPANS}, 4);
}

/** @param {PoolNode} node */
export function timelinePanel(node) {
  return panel('Timeline', periodTabs(), loaded(watchTimeline(node.name), (timeline) => chart(timeline, [node])));
}

export function timelinePage() {
  const name = parameter('node');
  const timeline = watchTimeline(name);
  /** @type {import('./live.js').Source<Paged<PoolNode>>} */
  const nodes = watch('/nodes', {cursor: parameter('cursor'), limit: 24}, 10);
  /** @type {import('./controls.js').Choices} */
  const names = (nodes.value?.items ?? []).map((node) => [node.name, visible(node.name)]);
  const chosen = name ? watch(nodeAddress(name), {}, 10) : null;

  return {title: 'Timeline', content: [
    heading('Timeline', {below: 'Which jobs held which cores and GPUs'}),
    h('section.panel', {'aria-label': 'Timeline'},
      h('header.controls', periodTabs(),
        (isCluster() || name) && menu('Node', 'node', [['', 'All nodes'], ...names]),
        userMenu(timeline.value?.items.map(({owner}) => owner))),
      loaded(timeline, (value) => (chosen
        ? loaded(chosen, (node) => chart(value, [node]))
        : loaded(nodes, (page) => [chart(value, page.items), pager(page, 'nodes')])))),
  ]};
}
