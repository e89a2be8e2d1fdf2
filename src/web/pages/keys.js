// The keyboard. Everything can be reached with Tab and Enter; these are quicker ways.

import {go} from './address.js';
import {h, part} from './dom.js';
import {togglePause} from './live.js';
import {ask} from './popups.js';

export const SECTIONS = [
  {title: 'Pool', href: '/', key: 'p'},
  {title: 'Queue', href: '/queue', key: 'q'},
  {title: 'Timeline', href: '/timeline', key: 't'},
  {title: 'History', href: '/history', key: 'h'},
  {title: 'Usage', href: '/usage', key: 'u'},
];

function showKeys() {
  const keys = [
    ...SECTIONS.map(({title, key}) => [`g ${key}`, `Go to ${title}`]),
    ['/', 'Search; an id and Enter opens it'],
    ['↓ Esc', 'Leave the search box'],
    ['j k', 'The next and the previous row'],
    ['← ↑ ↓ →', 'Move within a timeline or a graph'],
    ['p', 'Pause and resume updates'],
    ['?', 'Show these keys'],
  ];
  ask('Keyboard shortcuts', h('dl.keys', keys.map(([chord, meaning]) =>
    [h('dt', chord.split(' ').map((key) => h('kbd', key))), h('dd', meaning)])));
}

function search() {
  const box = () => part('page').querySelector('input');
  if (!box()) go('/queue');
  box()?.focus();
  box()?.select();
}

/** @param {number} step */
function moveByRows(step) {
  /** @type {HTMLElement[]} */
  const rows = Array.from(part('page').querySelectorAll('a.row-link'));
  const current = rows.findIndex((link) => link.closest('tr, li')?.contains(document.activeElement));
  rows[current < 0 ? 0 : current + step]?.focus();
}

/** @type {Record<string, [number, number] | undefined>} */
const DIRECTIONS = {ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1]};

/**
 * Moves the focus to the nearest link of a figure that lies in the arrow's direction.
 * @param {KeyboardEvent} event
 */
export function arrowKeys(event) {
  const direction = DIRECTIONS[event.key];
  const current = /** @type {Element} */ (event.target);
  if (!direction || event.altKey || !current.matches('[data-tip]')) return;
  event.preventDefault();
  const [right, down] = direction;
  const from = current.getBoundingClientRect();
  /** @type {NodeListOf<HTMLElement>} */
  const links = /** @type {Element} */ (event.currentTarget).querySelectorAll('a[data-tip]:not([aria-hidden])');
  let best = {distance: Infinity, link: /** @type {HTMLElement | null} */ (null)};
  for (const link of Array.from(links)) {
    const to = link.getBoundingClientRect();
    const ahead = right * (to.left - from.left) + down * (to.top - from.top);
    const aside = right ? Math.abs(to.top - from.top) : Math.max(0, to.left - from.right, from.left - to.right);
    const distance = ahead + (right ? 20 : 4) * aside;
    if (ahead > 0.01 && distance < best.distance) best = {distance, link};
  }
  best.link?.focus();
}

/** @type {Record<string, (() => void) | undefined>} */
const SHORTCUTS = {'/': search, '?': showKeys, j: () => moveByRows(1), k: () => moveByRows(-1), p: togglePause};

/** @type {Record<string, (() => void) | undefined>} */
const WAYS_OUT_OF_SEARCH = {ArrowDown: () => moveByRows(1), Escape: () => part('page').focus({preventScroll: true})};

export function handleKeys() {
  let previous = '';
  part('show-keys').addEventListener('click', showKeys);
  document.addEventListener('keydown', (event) => {
    const target = /** @type {HTMLElement} */ (event.target);
    if (target.matches('input') && !event.isComposing) WAYS_OUT_OF_SEARCH[event.key]?.();
    if (event.ctrlKey || event.metaKey || event.altKey || target.closest('input, select, dialog')) return;
    const section = previous === 'g' && SECTIONS.find(({key}) => key === event.key);
    const action = section ? () => go(section.href) : SHORTCUTS[event.key];
    previous = event.key;
    if (!action) return;
    event.preventDefault();
    action();
  });
}
