// Keeps a page's data fresh. A view says what it needs each time that it is drawn, and gets what has come so far.
// What it has asked for is polled, and it is drawn again after each answer. What it no longer asks for is dropped.

import {request, withQuery} from './api.js';

const TICK_SECONDS = 2;

/** @template T */
export class Source {
  /** @type {T | undefined} After a failure, or while a new question is on its way, it is the last answer. */
  value;
  /** @type {import('./api.js').ApiError | undefined} */
  error;
  /** @type {string | undefined} The question that `value` or `error` answers. */
  answered;
  question = '';
  /** @type {(previous: T | undefined) => Promise<T>} */
  load = () => Promise.reject();
  seconds = TICK_SECONDS;
  /** Since it was last loaded. */
  age = 0;
  /** @type {object | undefined} The latest load, until it has ended. */
  pending;
  /** It may be out of reach while the pool is not. */
  isOnNode = false;

  get isCurrent() {
    return this.answered === this.question;
  }

  async refresh() {
    const mine = {};
    const {question} = this;
    this.pending = mine;
    this.age = 0;
    const outcome = await this.load(this.isCurrent ? this.value : undefined).then(
      (value) => ({value, error: undefined}),
      (error) => ({value: this.isCurrent ? this.value : undefined, error}),
    );
    if (this.pending !== mine) return;
    Object.assign(this, outcome, {answered: question, pending: undefined});
    redraw();
  }
}

/** @type {Map<string, Source<any>>} */
const sources = new Map();
/** @type {Set<string>} */
const wanted = new Set();
let draw = () => {};
let timer = 0;
let isPaused = false;

/**
 * @template T
 * @param {string} name
 * @param {string} question when it changes, the source is loaded at once
 * @param {(previous: T | undefined) => Promise<T>} load
 * @param {number} [seconds] between loads
 * @returns {Source<T>}
 */
export function follow(name, question, load, seconds = TICK_SECONDS) {
  const source = sources.get(name) ?? new Source();
  const isNew = source.question !== question;
  Object.assign(source, {question, load, seconds});
  sources.set(name, source);
  wanted.add(name);
  if (isNew) source.refresh();
  return source;
}

/**
 * @param {string} path under /api/v1
 * @param {import('./api.js').Parameters} [parameters]
 * @param {number} [seconds]
 * @returns {Source<any>}
 */
export function watch(path, parameters = {}, seconds = TICK_SECONDS) {
  const route = withQuery(path, parameters);
  return follow(path, route, () => request(route), seconds);
}

/** @returns {Source<Session>} */
export const watchSession = () => watch('/session');

/** @returns {Source<Pool>} */
export const watchPool = () => watch('/pool');

/**
 * Whether the token reaches this user's jobs.
 * @param {string} owner
 */
export function isOwn(owner) {
  const session = watchSession().value;
  return Boolean(session?.has_token && (session.owns_all || session.user === owner));
}

/** Why nothing new is coming, if that is so. */
export const outage = () => [...sources.values()].find(({error, isOnNode}) => error?.isOutage && !isOnNode)?.error;

export const isLoading = () => [...sources.values()].some((source) => !source.isCurrent);

export function drawNow() {
  clearTimeout(timer);
  timer = 0;
  wanted.clear();
  draw();
  for (const name of sources.keys()) {
    if (!wanted.has(name)) sources.delete(name);
  }
}

/** Answers that come together are drawn together. */
export function redraw() {
  timer ||= setTimeout(drawNow, 15);
}

let hasLostCode = false;

/** A browser does not ask twice for a module, so only a reload mends this. */
export const lacksCode = () => hasLostCode;

/** @param {() => Promise<unknown>} load imports a module, and puts it to use */
export function fetchCode(load) {
  load().catch(() => (hasLostCode = true)).then(redraw);
}

export function refreshAll() {
  sources.forEach((source) => source.refresh());
}

/** Another page must not begin with this one's answers, except for those that every page has. */
export function forgetPage() {
  for (const name of sources.keys()) {
    if (name !== '/session' && name !== '/pool') sources.delete(name);
  }
}

export const paused = () => isPaused;

export function togglePause() {
  isPaused = !isPaused;
  if (!isPaused) refreshAll();
  redraw();
}

function tick() {
  if (isPaused || document.hidden) return;
  for (const source of sources.values()) {
    source.age += TICK_SECONDS;
    if (!source.pending && (source.age >= source.seconds || source.error?.isOutage)) source.refresh();
  }
}

/** @param {() => void} drawPage */
export function goLive(drawPage) {
  draw = drawPage;
  setInterval(tick, TICK_SECONDS * 1000);
  document.addEventListener('visibilitychange', tick);
  drawNow();
}
