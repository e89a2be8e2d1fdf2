// Starts the dashboard, and draws the frame around the current page.

import {accessButton} from './actions.js';
import {handleLinks, restoreScroll} from './address.js';
import {adoptToken, tokenWasRefused} from './api.js';
import {h, part, render} from './dom.js';
import {SECTIONS, handleKeys} from './keys.js';
import {goLive, isLoading, lacksCode, outage, paused, togglePause, watchPool, watchSession} from './live.js';
import {colourOf, notice, text} from './parts.js';
import {handleTips, hideStrayTip} from './popups.js';
import {currentPage, fetchAllPages} from './routes.js';
import {clockWithSeconds, now, sentence, visible} from './words.js';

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
  if (lacksCode()) {
    return notice('warn', h('strong', 'A part of the dashboard has not arrived.'), ' ',
      h('button', {type: 'button', on: {click: () => location.reload()}}, 'Reload'));
  }
  return tokenWasRefused() && notice('warn', h('strong', 'The token is wrong or out of date.'),
    ' For your output and actions, open the address that ', h('code', 'roost web'), ' printed last.');
}

let serverWasAway = false;

function draw() {
  const {value: session, error: serverError} = watchSession();
  if (serverWasAway && !serverError && lacksCode()) location.reload();
  serverWasAway = Boolean(serverError);
  // Colours are given out in one order, whichever page is opened first.
  watchPool().value?.users.forEach(({owner}) => colourOf(owner));
  const {section, page} = currentPage();
  const isBusy = !page || isLoading();

  document.title = [visible(page?.title ?? ''), session?.host, 'roost'].filter(Boolean).join(' · ');
  render(part('host'), text(session?.host));
  render(part('version'), session && `roost ${session.version}`);
  render(part('sections'), SECTIONS.map(({title: name, href}) =>
    h('a', {href, 'aria-current': name === section ? 'page' : null}, name)));
  render(part('status'), [liveButton(), session && accessButton(session)]);
  render(part('trouble'), trouble());
  render(part('page'), h('div.page', {key: location.pathname}, page?.content));
  part('page').setAttribute('aria-busy', String(isBusy));
  if (page) restoreScroll();
  if (!isBusy && !serverError) setTimeout(fetchAllPages, 500);
  hideStrayTip();
}

adoptToken();
handleLinks();
handleKeys();
handleTips();
goLive(draw);
