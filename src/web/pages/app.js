// Chooses the page for an address, and draws the frame around it.

import {accessButton} from './actions.js';
import {handleLinks, restoreScroll} from './address.js';
import {adoptToken, tokenWasRefused} from './api.js';
import {h, part, render} from './dom.js';
import {jobPage} from './job.js';
import {SECTIONS, handleKeys} from './keys.js';
import {goLive, isLoading, outage, paused, togglePause, watchPool, watchSession} from './live.js';
import {nodePage, nodesPage} from './nodes.js';
import {colourOf, empty, heading, notice, text} from './parts.js';
import {poolPage} from './pool.js';
import {handleTips, hideStrayTip} from './popups.js';
import {historyPage, queuePage, runsPage} from './queue.js';
import {setPage} from './set.js';
import {timelinePage} from './timeline.js';
import {usagePage} from './usage.js';
import {clockWithSeconds, now, sentence, visible} from './words.js';

/** @type {[path: RegExp, section: string, page: (name: string) => import('./parts.js').Page][]} */
const ROUTES = [
  [/^$/, 'Pool', poolPage],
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

function currentPage() {
  const path = location.pathname.replace(/\/$/, '');
  for (const [pattern, section, page] of ROUTES) {
    const match = pattern.exec(path);
    if (match) return {section, ...page(unescaped(match[1] ?? ''))};
  }
  const content = [heading('Not found'), empty('There is no such page', h('a', {href: '/'}, 'Back to the pool'))];
  return {section: '', title: 'Not found', content};
}

function liveButton() {
  const state = paused() ? 'Paused' : outage() ? 'Offline' : 'Live';
  const purpose = paused() ? 'resume updates' : 'pause updates';
  return h('button.chip.pulse', {
    type: 'button', class: state.toLowerCase(), 'aria-label': `${state}: ${purpose}`, title: `Click to ${purpose}`,
    on: {click: togglePause},
  }, h('span', state));
}

function trouble() {
  const error = outage();
  if (error) {
    return notice('bad', h('strong', text(error.status === 0 ? `${error.message}.` : sentence(error.message))),
      watchPool().value && ` This is how things stood at ${clockWithSeconds(now())}.`, ' The page keeps trying.');
  }
  return tokenWasRefused() && notice('warn', h('strong', 'The token is wrong or out of date.'),
    ' For your output and actions, open the address that ', h('code', 'roost web'), ' printed last.');
}

function draw() {
  const session = watchSession().value;
  // Colours are given out in one order, whichever page is opened first.
  watchPool().value?.users.forEach(({owner}) => colourOf(owner));
  const {section, title, content} = currentPage();

  document.title = [visible(title), session?.host, 'roost'].filter(Boolean).join(' · ');
  render(part('host'), text(session?.host));
  render(part('version'), session && `roost ${session.version}`);
  render(part('sections'), SECTIONS.map(({title: name, href}) =>
    h('a', {href, 'aria-current': name === section ? 'page' : null}, name)));
  render(part('status'), [liveButton(), session && accessButton(session)]);
  render(part('trouble'), trouble());
  render(part('page'), h('div.page', {key: location.pathname}, content));
  part('page').setAttribute('aria-busy', String(isLoading()));
  restoreScroll();
  hideStrayTip();
}

adoptToken();
handleLinks();
handleKeys();
handleTips();
goLive(draw);
