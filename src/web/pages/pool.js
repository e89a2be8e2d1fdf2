// The front page: the pool as it is now.

import {withQuery} from './api.js';
import {linkToAll, table} from './controls.js';
import {h} from './dom.js';
import {nodeCards, resourceTiles} from './gauges.js';
import {queueTable, runTable} from './lists.js';
import {watch, watchPool} from './live.js';
import {badge, colourOf, empty, heading, loaded, notice, panel, person, progress, text, tile, tint} from './parts.js';
import {amount, counted, duration, number, percent, resources, sentence} from './words.js';

const MOST_PEOPLE = 12;

/** @param {Pool} pool */
function jobTile({counts: {running, waiting, held}}) {
  const link = (/** @type {string} */ state, /** @type {number} */ count) =>
    h('a', {href: withQuery('/queue', {state})}, `${number(count)} ${state}`);
  return tile('Jobs running', number(running), waiting + held > 0 && `of ${number(running + waiting + held)}`,
    progress({running, held, waiting}), h('small', link('waiting', waiting), held > 0 && [' · ', link('held', held)]));
}

/**
 * It is also the key to the bars' colours.
 * @param {Pool} pool
 */
function people(pool) {
  const weight = (/** @type {Amounts} */ user) => user.cpus / pool.cpus.total + user.gpus / (pool.gpus.total || 1);
  const users = pool.users.length > MOST_PEOPLE ? [...pool.users].sort((a, b) => weight(b) - weight(a)) : pool.users;
  return users.length > 0 && h('ul.people', {'aria-label': 'People'},
    users.slice(0, MOST_PEOPLE).map((user) => h('li', {key: user.owner},
      h('a', {href: withQuery('/queue', {user: user.owner})},
        h('strong.person', {style: tint(colourOf(user.owner))}, text(user.owner)), ' ',
        h('span.muted', [
          resources({cpus: user.cpus, gpus: user.gpus}),
          user.waiting > 0 && `${number(user.waiting)} waiting`,
          user.held > 0 && `${number(user.held)} held`,
        ].filter(Boolean).join(' · '))))),
    users.length > MOST_PEOPLE && h('li.muted', `and ${users.length - MOST_PEOPLE} more`));
}

/** @param {Outlet[]} outlets */
function outletTable(outlets) {
  return table('Outlets', outlets, ({owner, name, state, added_at: at}) => [owner, name, state, at].join('/'), [
    {title: 'Outlet', look: 'main', cell: ({name, engine, trouble}) =>
      [text(name), h('span.muted', ` ${engine}`), trouble && h('small.warn', text(trouble))]},
    {title: 'Owner', cell: ({owner}) => person(owner)},
    {title: 'State', cell: ({state}) => badge(state)},
    {title: 'Each asks for', look: 'labelled', cell: ({requests: {cpus, memory, gpus, time_seconds: time}}) =>
      `${resources({cpus, memory: memory ?? 0, gpus})} · ${duration(time)}`},
    {title: 'Running', look: 'number labelled',
      cell: ({running, max}) => [number(running), h('span.muted', ` / ${max}`)]},
    {title: 'Pending', look: 'number labelled', cell: ({pending}) => number(pending)},
    {title: 'Core-hours', look: 'number labelled', cell: ({cost: {core_hours: held, booked_core_hours: booked}}) =>
      [amount(held), held > 0 && h('small', `${percent(booked / held)} booked`)]},
  ]);
}

export const nothingQueued = () => empty('The queue is empty',
  'Try ', h('code', 'roost run -- sleep 60'), ', and it will show up here.');

export function poolPage() {
  const nodes = watch('/nodes', {limit: 20});
  const waiting = watch('/sets', {state: 'kept_back', limit: 6});
  const runs = watch('/runs', {limit: 12});
  const {value} = watchPool();
  const below = value && [counted(value.node_count, 'node'), value.users.length > 1 && `${value.users.length} people`,
    `${value.set_count > 0 ? counted(value.set_count, 'set') : 'nothing'} in the queue`].filter(Boolean).join(' · ');

  return {title: 'Pool', content: [
    heading('The pool now', {below}),
    loaded(watchPool(), (pool) => [
      pool.standstills.map((words) => notice('warn', text(sentence(words)))),
      h('div.tiles', resourceTiles(pool), jobTile(pool)),
      people(pool),
      h('section', {'aria-label': 'Nodes'}, h('h2.unseen', 'Nodes'),
        loaded(nodes, (page) => [nodeCards(page.items), linkToAll(page, '/nodes')])),
      pool.overflow.length > 0 && panel('Overflow', null, outletTable(pool.overflow)),
      pool.set_count === 0 ? h('section.panel', nothingQueued()) : [
        panel('Waiting', h('a', {href: '/queue'}, 'The whole queue'), loaded(waiting, (page) => [
          page.items.length > 0 ? queueTable(page.items) : empty('Nothing is waiting'),
          linkToAll(page, '/queue?state=kept_back')])),
        panel('Running', h('span.muted', 'used / booked'), loaded(runs, (page) => [
          page.items.length > 0 ? runTable(page.items) : empty('Nothing is running'), linkToAll(page, '/jobs')])),
      ],
    ]),
  ]};
}
