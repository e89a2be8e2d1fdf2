// Filters, tables and paging. Each keeps its state in a parameter of the address.

import {go, here, keep, parameter} from './address.js';
import {h} from './dom.js';
import {watchPool} from './live.js';
import {number, visible} from './words.js';

/** @typedef {import('./dom.js').Child} Child */
/** @typedef {[value: string, label: Child][]} Choices */

/** @type {Record<string, import('./api.js').Parameters | undefined>} What a parameter outdates, if not the page. */
const OUTDATES = {job: {attempt: null}, attempt: {}, stream: {}};

/**
 * Another filter makes another list, which begins at its first page.
 * @param {string} name @param {string} value
 */
export function filtered(name, value) {
  return here({...(OUTDATES[name] ?? {cursor: null}), [name]: value});
}

/**
 * An address may ask for what is not on offer, and the control must still say what is in force.
 * @param {Choices} choices @param {string} chosen @returns {Choices}
 */
function including(choices, chosen) {
  return choices.some(([value]) => value === chosen) ? choices : [...choices, [chosen, visible(chosen)]];
}

/** @param {string} label @param {string} name @param {Choices} choices @param {string} [chosen] */
export function tabs(label, name, choices, chosen = parameter(name)) {
  return h('div.tabs', {role: 'group', 'aria-label': label}, including(choices, chosen).map(([value, words]) =>
    h('a', {key: value, href: filtered(name, value), 'aria-current': value === chosen ? 'true' : null}, words)));
}

/** @param {string} label @param {string} name @param {Choices} choices @param {string} [chosen] */
export function menu(label, name, choices, chosen = parameter(name)) {
  const change = (/** @type {{target: HTMLSelectElement}} */ {target}) => go(filtered(name, target.value));
  return h('select', {'aria-label': label, value: chosen, on: {change}},
    including(choices, chosen).map(([value, words]) => h('option', {key: value, value}, words)));
}

/**
 * Offers all who have been seen on this page, so that choosing one does not hide the rest.
 * @param {string[]} seen
 */
export function userMenu(seen = []) {
  const users = keep('users', () => /** @type {Set<string>} */ (new Set()));
  for (const user of [...seen, ...(watchPool().value?.users ?? []).map(({owner}) => owner)]) users.add(user);
  /** @type {Choices} */
  const choices = [...users].sort().map((user) => [user, visible(user)]);
  return menu('Person', 'user', [['', 'Everyone'], ...choices]);
}

/** @param {string} label @param {(words: string) => void} [onEnter] */
export function searchBox(label, onEnter) {
  const typing = keep('typing', () => ({timer: 0}));
  /** @param {{target: HTMLInputElement}} event */
  const input = ({target}) => {
    clearTimeout(typing.timer);
    const search = () => target.isConnected && go(filtered('search', target.value), {replace: true});
    typing.timer = setTimeout(search, 150);
  };
  /** @param {KeyboardEvent & {target: HTMLInputElement}} event */
  const keydown = ({key, target}) => key === 'Enter' && onEnter?.(target.value.trim());
  return h('input', {
    type: 'search', 'aria-label': label, placeholder: label, 'aria-keyshortcuts': '/', spellcheck: 'false',
    autocomplete: 'off', value: parameter('search'), on: {input, keydown},
  });
}

/**
 * `look` has the classes of the column's cells. `sort` is the order that its title gives, and a second click reverses.
 * @template Row @typedef {{title: string, cell: (row: Row) => Child, look?: string, sort?: string}} Column
 */

/** @param {Column<any>} column */
function columnTitle({title, look, sort}) {
  if (!sort) return h('th', {scope: 'col', class: look}, title);
  const current = parameter('sort');
  const isSorted = current.replace('-', '') === sort.replace('-', '');
  const isDescending = current.startsWith('-');
  const next = !isSorted ? sort : isDescending ? current.slice(1) : `-${current}`;
  const order = isDescending ? 'descending' : 'ascending';
  return h('th', {scope: 'col', class: look, 'aria-sort': isSorted ? order : null},
    h('a', {href: filtered('sort', next)}, title));
}

/**
 * @template Row
 * @param {string} label @param {Row[]} rows @param {(row: Row) => string | number} keyOf
 * @param {(Column<Row> | false)[]} wanted
 */
export function table(label, rows, keyOf, wanted) {
  const columns = /** @type {Column<Row>[]} */ (wanted.filter(Boolean));
  return h('div.table', h('table', {'aria-label': label},
    h('thead', h('tr', columns.map(columnTitle))),
    h('tbody', rows.map((row) => h('tr', {key: keyOf(row)},
      columns.map(({title, cell, look}) => h('td', {key: title, class: look, 'data-title': title}, cell(row))))))));
}

/**
 * Links to the pages beside this one. The API's cursors lead only forward, so the way back is remembered.
 * @param {Paged<unknown>} page @param {string} noun plural
 */
export function pager({items, total, next}, noun) {
  const cursor = parameter('cursor');
  const nextCursor = next && new URL(next, location.href).searchParams.get('cursor');
  if (!cursor && !nextCursor) return null;
  const before = keep('cursors', () => /** @type {Map<string, string>} */ (new Map()));
  if (nextCursor && nextCursor !== cursor) before.set(nextCursor, cursor);

  /** @param {string} words @param {string | null | undefined} to */
  const step = (words, to) => h('a.button', typeof to === 'string'
    ? {href: here({cursor: to}), on: {click: showTopOfList}}
    : {role: 'link', 'aria-disabled': true, tabindex: -1}, words);
  return h('nav.pager', {'aria-label': `Pages of ${noun}`},
    h('span', total === null ? '' : `${number(items.length)} of ${number(total)} ${noun}`),
    step('First', cursor ? '' : null), step('Previous', before.get(cursor)), step('Next', nextCursor));
}

/** @param {{target: Element}} event */
function showTopOfList({target}) {
  const list = target.closest('section, main');
  if (list && list.getBoundingClientRect().top < 0) list.scrollIntoView();
}

/**
 * A link to the rest of a list of which a page has only the top.
 * @param {Paged<unknown>} page @param {string} href
 */
export function linkToAll({items, total, next}, href) {
  const all = total ? `all ${number(total)}` : 'all';
  return next && h('div.pager', h('span', `The first ${items.length}`), h('a.button', {href}, `Show ${all}`));
}
