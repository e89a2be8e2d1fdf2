// The long lists: the queue, the running jobs and the history.

import {go, jobAddress, parameter, setAddress} from './address.js';
import {pager, searchBox, tabs, userMenu} from './controls.js';
import {h} from './dom.js';
import {finishedSetTable, jobTable, queueTable, runTable} from './lists.js';
import {watch, watchPool} from './live.js';
import {empty, heading, loaded, trail} from './parts.js';
import {nothingQueued} from './pool.js';
import {counted, number} from './words.js';

/** @typedef {import('./dom.js').Child} Child */

/**
 * The parameters that the address shares with the API.
 * @param {...string} names
 */
function listQuery(...names) {
  return {limit: 50, ...Object.fromEntries([...names, 'user', 'cursor'].map((name) => [name, parameter(name)]))};
}

/** @param {string} words */
function openById(words) {
  if (/^\d+$/.test(words)) go(setAddress(words));
  else if (/^\d+\.\d+$/.test(words)) go(jobAddress(words));
}

/**
 * @param {import('./live.js').Source<Paged<any>>} source @param {string} noun plural
 * @param {Child} controls @param {(rows: any[]) => Child} view @param {Child} whenEmpty
 */
function list(source, noun, controls, view, whenEmpty) {
  const isFiltered = ['user', 'state', 'search', 'cursor'].some(parameter);
  const noMatch = (/** @type {Paged<unknown>} */ {next}) => (next
    ? empty(`No ${noun} on this page match`, 'There may be some on the next.')
    : empty(`No ${noun} match`, h('a', {href: location.pathname}, 'Clear the filters')));
  return h('section.panel', {'aria-label': noun},
    h('header.controls', controls, userMenu(source.value?.items.map(({owner}) => owner))),
    loaded(source, (page) => [
      page.items.length > 0 ? view(page.items) : isFiltered ? noMatch(page) : whenEmpty, pager(page, noun)]));
}

export function queuePage() {
  const pool = watchPool().value;
  const below = pool && [counted(pool.set_count, 'set'),
    ...['running', 'waiting', 'held'].map((state) => `${number(pool.counts[state])} ${state}`)].join(' · ');
  /** @type {import('./controls.js').Choices} */
  const states = [['', 'All'], ['running', 'Running'], ['waiting', 'Waiting'], ['held', 'Held']];
  if (parameter('state') === 'kept_back') states.push(['kept_back', 'Waiting or held']);
  const controls = [tabs('State', 'state', states), searchBox('Name, command or id', openById)];
  return {title: 'Queue', content: [
    heading('Queue', {below, actions: h('a.button', {href: '/jobs'}, 'Running jobs')}),
    list(watch('/sets', listQuery('state', 'search', 'sort')), 'sets', controls,
      (sets) => queueTable(sets, {isSortable: true}), nothingQueued()),
  ]};
}

export function runsPage() {
  return {title: 'Running jobs', content: [
    heading('Running jobs', {above: trail([['Queue', '/queue']]), below: 'What each uses now, of what it has booked'}),
    list(watch('/runs', listQuery('search')), 'jobs', searchBox('Name, command or id', openById), runTable,
      empty('Nothing is running')),
  ]};
}

export function historyPage() {
  const show = parameter('show');
  const controls = tabs('Show', 'show', [['', 'Sets'], ['jobs', 'Jobs'], ['failed', 'Failed jobs']]);
  const none = empty(show === 'failed' ? 'No job has failed' : 'Nothing has finished yet');
  const state = show === 'failed' ? show : null;
  return {title: 'History', content: [
    heading('History', {below: `What has finished, ${show ? 'newest' : 'last submitted'} first`}),
    show ? list(watch('/history/jobs', {...listQuery(), state}, 4), 'jobs', controls, (jobs) => jobTable(jobs), none)
      : list(watch('/history/sets', listQuery(), 4), 'sets', controls, finishedSetTable, none),
  ]};
}
