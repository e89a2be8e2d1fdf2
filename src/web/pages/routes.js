// The page for each address but the front page's.

import {h} from './dom.js';
import {jobPage} from './job.js';
import {nodePage, nodesPage} from './node.js';
import {empty, heading} from './parts.js';
import {historyPage, queuePage, runsPage} from './queue.js';
import {setPage} from './set.js';
import {timelinePage} from './timeline.js';
import {usagePage} from './usage.js';

/** @type {[path: RegExp, section: string, page: (name: string) => import('./parts.js').Page][]} */
const ROUTES = [
  [/^\/nodes$/, 'Pool', nodesPage],
  [/^\/nodes\/([^/]+)$/, 'Pool', nodePage],
  [/^\/(?:queue|sets)$/, 'Queue', queuePage],
  [/^\/sets\/([^/]+)$/, 'Queue', setPage],
  [/^\/jobs$/, 'Queue', runsPage],
  [/^\/jobs\/([^/]+)$/, 'Queue', jobPage],
  [/^\/timeline$/, 'Timeline', timelinePage],
  [/^\/history$/, 'History', historyPage],
  [/^\/usage$/, 'Usage', usagePage],
];

/** @param {string} escaped */
function unescaped(escaped) {
  try {
    return decodeURIComponent(escaped);
  } catch {
    return escaped;
  }
}

export function currentPage() {
  const path = location.pathname.replace(/\/$/, '');
  for (const [pattern, section, page] of ROUTES) {
    const match = pattern.exec(path);
    if (match) return {section, ...page(unescaped(match[1] ?? ''))};
  }
  const content = [heading('Not found'), empty('There is no such page', h('a', {href: '/'}, 'Back to the pool'))];
  return {section: '', title: 'Not found', content};
}
