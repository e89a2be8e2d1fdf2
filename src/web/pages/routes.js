// The page for each address. Fetching modules takes most of the time to the first draw, so each waits until wanted.

import {h} from './dom.js';
import {fetchCode} from './live.js';
import {empty, heading} from './parts.js';
import {poolPage} from './pool.js';

/** @typedef {import('./parts.js').Page} Page */
/** @typedef {(name: string) => Page} PageMaker */
/** @typedef {{path: RegExp, section: string, load?: () => Promise<PageMaker>, page?: PageMaker}} Route */

/** @type {Route[]} */
const ROUTES = [
  {path: /^$/, section: 'Pool', page: poolPage},
  {path: /^\/nodes$/, section: 'Pool', load: async () => (await import('./node.js')).nodesPage},
  {path: /^\/nodes\/([^/]+)$/, section: 'Pool', load: async () => (await import('./node.js')).nodePage},
  {path: /^\/(?:queue|sets)$/, section: 'Queue', load: async () => (await import('./queue.js')).queuePage},
  {path: /^\/sets\/([^/]+)$/, section: 'Queue', load: async () => (await import('./set.js')).setPage},
  {path: /^\/jobs$/, section: 'Queue', load: async () => (await import('./queue.js')).runsPage},
  {path: /^\/jobs\/([^/]+)$/, section: 'Queue', load: async () => (await import('./job.js')).jobPage},
  {path: /^\/timeline$/, section: 'Timeline', load: async () => (await import('./timeline.js')).timelinePage},
  {path: /^\/history$/, section: 'History', load: async () => (await import('./queue.js')).historyPage},
  {path: /^\/usage$/, section: 'Usage', load: async () => (await import('./usage.js')).usagePage},
];

/** @param {Route} route */
function fetchPage(route) {
  const {load} = route;
  if (!load) return;
  route.load = undefined;
  fetchCode(async () => Object.assign(route, {page: await load()}));
}

/** So that links answer at once, also while the server is away. */
export const fetchAllPages = () => ROUTES.forEach(fetchPage);

/** @param {string} escaped */
function unescaped(escaped) {
  try {
    return decodeURIComponent(escaped);
  } catch {
    return escaped;
  }
}

/** @returns {{section: string, page?: Page}} without the page until its code has come */
export function currentPage() {
  const path = location.pathname.replace(/\/$/, '');
  const route = ROUTES.find((each) => each.path.test(path));
  if (!route) {
    const content = [heading('Not found'), empty('There is no such page', h('a', {href: '/'}, 'Back to the pool'))];
    return {section: '', page: {title: 'Not found', content}};
  }
  fetchPage(route);
  return {section: route.section, page: route.page?.(unescaped(route.path.exec(path)?.[1] ?? ''))};
}
