// What the pages are built from.

import {h} from './dom.js';
import {watchPool} from './live.js';
import {ago, fullTime, moment, number, sentence, visible} from './words.js';

/** @typedef {import('./dom.js').Child} Child */
/** @typedef {{title: string, content: Child}} Page */

/**
 * A user's text, which cannot disturb what stands around it.
 * @param {string | null | undefined} words
 */
export const text = (words) => (words ? h('bdi', visible(words)) : null);

/** The first five colours are the easiest to tell apart. */
const [BEST_COLOURS, ALL_COLOURS] = [5, 10];
/** @type {Map<string, number>} */
const colours = new Map();

/**
 * The name of a CSS variable. It follows from the user's name, unless another has it.
 * @param {string} user
 */
export function colourOf(user) {
  if (!colours.has(user)) {
    const taken = new Set(colours.values());
    const choice = taken.size < BEST_COLOURS ? BEST_COLOURS : ALL_COLOURS;
    let index = [...user].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 65521, 0) % choice;
    while (taken.size < choice && taken.has(index)) index = (index + 1) % choice;
    colours.set(user, index);
  }
  return `--user-${colours.get(user)}`;
}

/**
 * A style for an element that takes its colour from `--tint`.
 * @param {string} variable
 */
export const tint = (variable) => ({'--tint': `var(${variable})`});

/** @param {string} user @param {string} [href] */
export function person(user, href) {
  return h(href ? 'a.person' : 'span.person', {href, style: tint(colourOf(user))}, text(user));
}

/** @type {Record<string, string>} */
const TONES = {
  running: 'active', 'pre-script': 'active', 'post-script': 'active',
  succeeded: 'good', up: 'good', open: 'good',
  held: 'warn', suspended: 'warn', draining: 'warn', drained: 'warn', 'set-aside': 'warn', paused: 'warn',
  failed: 'bad', away: 'bad', dead: 'bad',
  waiting: 'pending', ready: 'pending',
};

/**
 * The CSS variable for a state of a job, a node or a DAG's node.
 * @param {string} state
 */
export const toneOf = (state) => `--${TONES[state.replace(' ', '-')] ?? 'quiet'}`;

/** @param {string} state */
export const badge = (state) => h('span.badge', {style: tint(toneOf(state))}, state);

/** @param {string | null} time */
export const since = (time) => time && h('time', {datetime: time, title: fullTime(moment(time))}, ago(moment(time)));

/** @typedef {{amount: number, colour: string, label: string, look?: 'hatched' | 'faint'}} Segment */

/** @param {string} label says all that the bar shows @param {number} total @param {Segment[]} segments */
export function bar(label, total, segments) {
  const whole = Math.max(total, segments.reduce((sum, {amount}) => sum + amount, 0));
  return h('div.bar', {role: 'img', 'aria-label': label},
    segments.filter(({amount}) => amount > 0).map((segment) => h('span', {
      class: segment.look,
      'data-tip': segment.label,
      style: {...tint(segment.colour), width: `${(100 * segment.amount) / whole}%`},
    })));
}

const STATES = ['succeeded', 'failed', 'cancelled', 'not-run', 'running', 'pre-script', 'post-script', 'cancelling',
  'suspended', 'held', 'waiting', 'ready', 'blocked'];

/**
 * The states that occur, from finished to not begun.
 * @param {Counts} counts
 */
export const statesIn = (counts) => STATES.filter((state) => counts[state] > 0);

/**
 * 3 running, 97 waiting.
 * @param {Counts} counts
 */
export function countsInWords(counts) {
  return statesIn(counts).map((state) => `${number(counts[state])} ${state}`).join(', ');
}

/**
 * Short items, between which a line may break.
 * @param {(string | number | false | null | undefined)[]} items @param {string} [separator]
 */
export function phrases(items, separator = ' ·') {
  return items.filter(Boolean).map((item, index, all) =>
    [h('span.unbroken', item, index + 1 < all.length && separator), ' ']);
}

/** @param {Counts} counts */
export function progress(counts) {
  return bar(countsInWords(counts) || 'No jobs', 0, statesIn(counts).map((state) => ({
    amount: counts[state],
    colour: toneOf(state),
    label: `${number(counts[state])} ${state}`,
    look: ['waiting', 'ready', 'blocked'].includes(state) ? 'faint' : undefined,
  })));
}

/** @param {Child} title @param {{above?: Child, beside?: Child, below?: Child, actions?: Child}} around */
export function heading(title, {above, beside, below, actions} = {}) {
  return h('div.heading',
    h('div', above, h('div.title', h('h1', title), beside), below && h('p.subtitle', below)),
    actions && h('div.actions', actions));
}

/** @param {[Child, string][]} steps words and addresses */
export function trail(steps) {
  return h('nav.trail', {'aria-label': 'Breadcrumbs'}, steps.map(([words, href]) => h('a', {href}, words)));
}

/** @param {string} title @param {Child} tools @param {...Child} content */
export function panel(title, tools, ...content) {
  return h('section.panel', {key: title, 'aria-label': title},
    h('header', h('h2', title), tools && h('div.controls', tools)), content);
}

/** @param {string} label @param {Child} value @param {Child} unit @param {...Child} details */
export function tile(label, value, unit, ...details) {
  return h('section.tile', {key: label, 'aria-label': label},
    h('h2', label), h('p.figure', h('strong', value), ' ', unit), details);
}

/**
 * Leaves out those without a value.
 * @param {[string, Child][]} entries
 */
export function facts(entries) {
  return h('dl.facts', entries.filter(([, value]) => value || value === 0)
    .map(([name, value]) => h('div', {key: name}, h('dt', name), h('dd', value))));
}

/** @param {'info' | 'warn' | 'bad'} tone @param {...Child} content */
export const notice = (tone, ...content) => h(`div.notice.${tone}`, content);

/** @param {string} title @param {...Child} advice */
export const empty = (title, ...advice) => h('div.empty', h('strong', title), h('p', advice));

/**
 * The view of a source's value, or what stands in for that.
 * @template T @param {import('./live.js').Source<T>} source @param {(value: T) => Child} view
 */
export function loaded({value, error}, view) {
  if (error && !error.isOutage) return h('div.empty', h('p', text(sentence(error.message))));
  if (value !== undefined) return view(value);
  return h('div.empty', {class: error ? '' : 'loading'}, h('p', error ? 'Waiting for the pool.' : 'Loading…'));
}

/**
 * The page about one set, job or node, which may not exist.
 * @template T @param {string} title @param {import('./live.js').Source<T>} source @param {(value: T) => Child} view
 * @returns {Page}
 */
export function pageAbout(title, source, view) {
  if (source.error && !source.error.isOutage) {
    const advice = [text(sentence(source.error.message)), ' ', h('a', {href: '/'}, 'Back to the pool')];
    return {title, content: [heading(text(title)), empty('Nothing to show', advice)]};
  }
  return {title, content: source.value ? view(source.value) : [heading(text(title)), loaded(source, view)]};
}

export const isCluster = () => (watchPool().value?.node_count ?? 1) > 1;
