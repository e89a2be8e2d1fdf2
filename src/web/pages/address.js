// All that decides what a page shows is in its address, so any view can be shared, bookmarked and gone back to.

import {withQuery} from './api.js';
import {part} from './dom.js';
import {drawNow, forgetPage, isLoading} from './live.js';

/** @typedef {import('./api.js').Parameters} Parameters */

/** @param {string} name */
export const parameter = (name) => new URLSearchParams(location.search).get(name) ?? '';

/**
 * This page's address with other parameters.
 * @param {Parameters} changes
 */
export function here(changes) {
  return withQuery(location.pathname, {...Object.fromEntries(new URLSearchParams(location.search)), ...changes});
}

/** @param {string} id */
export const jobAddress = (id) => `/jobs/${id}`;

/** @param {string | number} id of a set or of one of its jobs */
export const setAddress = (id) => `/sets/${parseInt(String(id), 10)}`;

/** @param {string} name */
export const nodeAddress = (name) => `/nodes/${encodeURIComponent(name)}`;

let path = location.pathname;
/** @type {number | undefined} Where the user had been, until the page is long enough to go there. */
let scrollToRestore = history.state?.scroll;
/** @type {Map<string, any>} */
const kept = new Map();

/**
 * A value that lasts until the user leaves the page.
 * @template T @param {string} name @param {() => T} make @returns {T}
 */
export function keep(name, make) {
  const value = kept.get(name) ?? make();
  kept.set(name, value);
  return value;
}

/**
 * Makes something costly again only when one of its inputs is another.
 * @template T @param {string} name @param {unknown[]} inputs @param {() => T} make @returns {T}
 */
export function remake(name, inputs, make) {
  const last = kept.get(name);
  if (!last || inputs.some((input, index) => input !== last.inputs[index])) kept.set(name, {inputs, value: make()});
  return kept.get(name).value;
}

function arrive() {
  const isNewPage = path !== location.pathname;
  path = location.pathname;
  if (isNewPage) {
    kept.clear();
    forgetPage();
  }
  drawNow();
  if (isNewPage) {
    scrollTo(0, 0);
    part('page').focus({preventScroll: true});
  }
}

const saveScroll = () => history.replaceState({scroll: scrollY}, '');

/** @param {string} address @param {{replace?: boolean}} how */
export function go(address, {replace = false} = {}) {
  saveScroll();
  const isSame = new URL(address, location.href).href === location.href;
  history[replace || isSame ? 'replaceState' : 'pushState'](null, '', address);
  scrollToRestore = undefined;
  arrive();
}

export function restoreScroll() {
  if (scrollToRestore === undefined || isLoading()) return;
  scrollTo(0, scrollToRestore);
  scrollToRestore = undefined;
}

/** @param {MouseEvent} event */
function followLink(event) {
  const link = /** @type {Element} */ (event.target).closest('a');
  const isPlain = !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);
  if (!link || !isPlain || link.origin !== location.origin || link.closest('footer')) return;
  event.preventDefault();
  if (link.hash) part(link.hash.slice(1)).focus();
  else go(link.href);
}

export function handleLinks() {
  history.scrollRestoration = 'manual';
  document.addEventListener('click', followLink);
  addEventListener('pagehide', saveScroll);
  addEventListener('popstate', (event) => {
    scrollToRestore = event.state?.scroll;
    arrive();
  });
}
