// A DAG as a graph, and its nodes as a table.

import {howToUnlock} from './actions.js';
import {here, jobAddress, keep, parameter, remake, setAddress} from './address.js';
import {filtered, pager, searchBox, table, tabs} from './controls.js';
import {h} from './dom.js';
import {oneOf} from './job.js';
import {arrowKeys} from './keys.js';
import {BOX, columnsOf, layOut} from './layout.js';
import {isOwn, watch} from './live.js';
import {badge, countsInWords, empty, loaded, panel, progress, statesIn, text, tint, toneOf} from './parts.js';
import {capital, counted, isLongAgo, number, visible} from './words.js';

/** @typedef {import('./layout.js').Box} Box */

const MOST_NODES = 10000;
const MOST_COLUMNS = 60;
const MOST_CHOICES = 200;
const ROWS_A_PAGE = 25;
const LIVELIEST_FIRST = ['failed', 'held', 'running', 'pre-script', 'post-script', 'waiting', 'ready'];

/** @param {Dag} dag */
const columnsIn = (dag) => remake('columns', [dag], () => columnsOf(dag.items));

/** @param {DagNode[]} nodes */
function countsOf(nodes) {
  /** @type {Counts} */
  const counts = {};
  for (const {state} of nodes) counts[state] = (counts[state] ?? 0) + 1;
  return counts;
}

/** @param {DagNode} node that has been submitted */
const addressOf = ({id, is_dag: isDag}) => (id?.includes('.') && !isDag ? jobAddress(id) : setAddress(String(id)));

/** @param {Box} box */
function stateOf({nodes}) {
  const counts = countsOf(nodes);
  return LIVELIEST_FIRST.find((state) => counts[state]) ?? statesIn(counts).pop() ?? nodes[0].state;
}

/**
 * A node leads to its jobs. A group, or a node that has none yet, is picked out in the table.
 * @param {Box} box @param {number} x @param {boolean} isFirst
 */
function boxView(box, x, isFirst) {
  const {key, title, nodes, y} = box;
  const [node] = nodes;
  const isGroup = nodes.length > 1;
  const counts = countsOf(nodes);
  const isChosen = parameter('group') === key;
  const words = [visible(title), isGroup ? countsInWords(counts) : node.state, !isGroup && visible(node.reason ?? '')]
    .filter(Boolean).join('\n');
  return h('a.box', {
    key,
    class: [isGroup && 'group', stateOf(box) === 'blocked' && 'blocked'].filter(Boolean).join(' '),
    href: !isGroup && node.id ? addressOf(node) : filtered('group', isChosen ? '' : key),
    tabindex: isFirst ? 0 : -1,
    'aria-label': words,
    'aria-current': isChosen ? 'true' : null,
    'data-tip': words,
    style: {
      ...tint(toneOf(stateOf(box))),
      left: `${x}px`, top: `${Math.round(y - BOX.height / 2)}px`, width: `${BOX.width}px`, height: `${BOX.height}px`,
    },
  },
  h('strong', text(title)),
  isGroup ? h('div.share', h('small', number(nodes.length)), progress(counts))
    : h('small', node.state, node.retry > 0 && ` · retry ${node.retry}`, node.is_dag && ' · DAG'));
}

/** @param {Box[]} way @param {(box: Box) => number} xOf */
function edgeView(way, xOf) {
  const [from, to] = [way[0], way[way.length - 1]];
  const bends = way.slice(1).map((box, index) => {
    const [x, y, before] = [xOf(box), Math.round(box.y), Math.round(way[index].y)];
    const middle = x - BOX.gapX / 2;
    return `H${x - BOX.gapX} C${middle} ${before} ${middle} ${y} ${x - 6} ${y}`;
  });
  return h('path', {
    key: `${from.key} ${to.key}`,
    class: stateOf(from) === 'succeeded' ? 'done' : '',
    d: `M${xOf(from) + BOX.width} ${Math.round(from.y)} ${bends.join(' ')} h5 m-4 -4 l4 4 l-4 4`,
  });
}

/**
 * Of a very deep DAG it shows a stretch, at first the one where the work is.
 * @param {Box[][]} all
 */
function graph(all) {
  const hasWorkLeft = (/** @type {Box[]} */ boxes) => boxes.some((box) => stateOf(box) !== 'succeeded');
  const front = keep('front', () => Math.max(0, all.findIndex(hasWorkLeft)));
  const asked = parseInt(parameter('level'), 10) - 1;
  const first = Math.max(0, Math.min(all.length - MOST_COLUMNS, Number.isNaN(asked) ? front - 10 : asked));
  const {columns, edges, height} = layOut(all.slice(first, first + MOST_COLUMNS));
  const xOf = (/** @type {{column: number}} */ {column}) => (column - first) * (BOX.width + BOX.gapX);
  const width = xOf({column: first + columns.length}) - BOX.gapX;

  const scrolled = remake('scrolled', [first], () => ({toFront: false}));
  const drawn = (/** @type {Element} */ element) => {
    if (!scrolled.toFront) element.scrollLeft = xOf({column: front}) + BOX.width - element.clientWidth / 2;
    scrolled.toFront = true;
  };
  const stretch = (/** @type {string} */ words, /** @type {number} */ start) =>
    start > -MOST_COLUMNS && start < all.length && h('a.button', {href: here({level: Math.max(0, start) + 1})}, words);
  return [
    h('div.graph', {role: 'group', 'aria-label': 'The graph of the DAG', on: {keydown: arrowKeys}, drawn},
      h('div', {style: {width: `${width}px`, height: `${height}px`}},
        h('svg', {width, height, 'aria-hidden': true}, edges.map((way) => edgeView(way, xOf))),
        columns.flat().map((box, index) => boxView(box, xOf(box), index === 0)))),
    all.length > MOST_COLUMNS && h('div.pager',
      h('span', `Levels ${number(first + 1)} to ${number(first + columns.length)} of ${number(all.length)}`),
      stretch('Earlier', first - MOST_COLUMNS), stretch('Later', first + MOST_COLUMNS)),
  ];
}

/** @param {DagNode[]} nodes */
function nodeTable(nodes) {
  return table('Nodes', nodes, ({name}) => name, [
    {title: 'Node', look: 'main', cell: (node) => (node.id
      ? h('a.row-link', {href: addressOf(node)}, h('span.id', node.id), ' ', text(node.name))
      : text(node.name))},
    {title: 'State', cell: ({state, retry}) => [badge(state), retry > 0 && h('small', `retry ${retry}`)]},
    nodes.some(({reason}) => reason) &&
      {title: 'Reason', look: 'prose', cell: ({reason}) => text(capital(reason ?? ''))},
    {title: 'After', look: 'prose optional', cell: ({parents}) =>
      [text(parents.slice(0, 3).join(', ')), parents.length > 3 && ' and more']},
  ]);
}

/** @param {Dag} dag */
function nodesPanel(dag) {
  const group = columnsIn(dag).flat().find(({key}) => key === parameter('group'));
  const [state, search] = [parameter('state'), parameter('search').toLowerCase()];
  const members = group?.nodes ?? dag.items;
  const matches = members.filter((node) => !state || node.state === state)
    .filter(({name}) => name.toLowerCase().includes(search));
  const start = Math.max(0, Number(parameter('cursor')) || 0);
  const items = matches.slice(start, start + ROWS_A_PAGE);
  const next = start + ROWS_A_PAGE < matches.length ? `?cursor=${start + ROWS_A_PAGE}` : null;
  const counts = countsOf(members);
  /** @type {import('./controls.js').Choices} */
  const states = statesIn(counts).map((each) => [each, [capital(each), ' ', h('span.muted', number(counts[each]))]]);
  const controls = [
    group && h('a.button', {href: filtered('group', ''), title: 'Show all nodes'}, text(group.title), ' ×'),
    tabs('State', 'state', [['', 'All'], ...states]),
    searchBox('Find a node'),
  ];

  return panel('Nodes', controls,
    items.length > 0 ? nodeTable(items) : empty('No nodes match'),
    pager({items, total: matches.length, next}, 'nodes'));
}

/** @param {JobSet} set */
export function dagPanels({set, owner, total, finished_at: finished}) {
  /** @type {import('./live.js').Source<Dag>} */
  const source = watch(`${setAddress(set)}/dag`, {limit: MOST_NODES}, isLongAgo(finished) ? 20 : total > 1000 ? 8 : 2);
  const dag = source.value;
  const submitted = (dag?.items ?? []).filter(({id, is_dag: isDag}) => id && !isDag).slice(-MOST_CHOICES);
  const legend = dag && h('div.legend', statesIn(dag.counts).map((state) =>
    h('span.person', {style: tint(toneOf(state))}, `${number(dag.counts[state])} ${state}`)));

  const whyPartial = isOwn(owner) ? 'The DAG’s files no longer tell of this run.'
    : ['The whole graph is private. ', howToUnlock(owner)];

  return [
    panel('Graph', legend, loaded(source, (value) => [
      value.items.length > 0 ? graph(columnsIn(value)) : empty('No node has been submitted'),
      value.next && h('footer', `These are the first ${counted(MOST_NODES, 'node')} of ${number(value.total ?? 0)}.`),
      !value.is_whole && h('footer', 'These are the nodes that have been submitted. ', whyPartial),
    ])),
    dag && dag.items.length > 0 && nodesPanel(dag),
    oneOf(submitted.map(({id, name, state}) => ({id: `${parseInt(String(id), 10)}.0`, name, state}))),
  ];
}
