// What the token allows: changing one's own jobs. And what is said where it is missing.

import {forgetToken, request, tokenWasRefused} from './api.js';
import {h} from './dom.js';
import {forgetPage, isOwn, refreshAll, watchSession} from './live.js';
import {empty, text} from './parts.js';
import {ask, toast} from './popups.js';
import {capital, counted, sentence} from './words.js';

/** The states of the jobs that each action changes. */
const ACTIONS = {
  hold: ['waiting', 'running', 'suspended'],
  release: ['held'],
  retry: ['failed'],
  cancel: ['waiting', 'running', 'suspended', 'held'],
};

/** @typedef {'set' | 'DAG' | 'job'} Kind */

/**
 * What the user should know first, if anything.
 * @param {Kind} kind @param {string} action @param {Counts} counts
 */
function warning(kind, action, {running = 0}) {
  const stopped = running > 0 ? `${counted(running, 'running job')} will be stopped` : '';
  if (action === 'cancel') {
    if (kind === 'DAG') return 'The jobs of its nodes will be cancelled too.';
    return `${stopped ? `${stopped}, and what` : 'What'} has not finished leaves the queue.`;
  }
  if (action !== 'hold' || !stopped) return null;
  if (kind === 'DAG') return 'Nodes that are in the queue run on. No more are submitted until a release.';
  return `${stopped}, to start afresh after a release.`;
}

/** @param {Kind} kind @param {string | number} id @param {string} action @param {Counts} counts */
async function act(kind, id, action, counts) {
  const words = warning(kind, action, counts);
  const deed = `${capital(action)} ${kind} ${id}`;
  const buttons = {yes: deed, no: 'Leave it', isGrave: action === 'cancel'};
  if (words && !(await ask(`${deed}?`, h('p', words), buttons))) return;
  await request(`/${kind === 'job' ? 'jobs' : 'sets'}/${id}/${action}`, 'POST').then(
    ({message}) => toast(text(message)),
    ({message}) => toast(text(sentence(message)), {isBad: true}),
  );
  refreshAll();
}

/** @param {Kind} kind @param {string | number} id @param {string} owner @param {Counts} counts */
export function actionButtons(kind, id, owner, counts) {
  const possible = Object.entries(ACTIONS).filter(([, states]) => states.some((state) => counts[state] > 0));
  // Without keys, Release takes the place of Hold, and the focus with it.
  return isOwn(owner) && possible.map(([action]) => h('button', {
    type: 'button', class: action === 'cancel' ? 'risky' : '', on: {click: () => act(kind, id, action, counts)},
  }, action === 'retry' && kind === 'set' ? 'Retry failed' : capital(action)));
}

/**
 * How to see something of this user's.
 * @param {string} owner
 */
export function howToUnlock(owner) {
  const session = watchSession().value;
  return session?.owns_all || session?.user === owner
    ? ['Open the address that ', h('code', 'roost web'), ' printed, with its token.']
    : ['Only ', text(owner), ' can see it, in a ', h('code', 'roost web'), ' of their own.'];
}

/** @param {string} what @param {string} owner */
export const locked = (what, owner) => watchSession().value && empty(`${what} is private`, howToUnlock(owner));

/** @param {Session} session */
async function explainAccess({has_token: hasToken, user}) {
  if (!hasToken) {
    ask('View only', [
      tokenWasRefused() && h('p', 'The token that this browser had is wrong, or from an earlier start of the server.'),
      h('p', 'You see what any user of the pool can. Output, environments and actions need the token, and reach only ',
        text(user), '’s jobs. ', howToUnlock(user)),
    ]);
    return;
  }
  const rights = h('p', 'This browser has the token, so it can read and change ', text(user),
    '’s jobs. Links that you copy from here do not carry it.');
  if (!(await ask('Your access', rights, {yes: 'Forget the token'}))) return;
  forgetToken();
  forgetPage();
  refreshAll();
}

/** @param {Session} session */
export function accessButton(session) {
  const shackle = session.has_token ? 'M7 9V6.5a3 3 0 0 1 5.8-1' : 'M7 9V6.5a3 3 0 0 1 6 0V9';
  const words = session.has_token ? session.user : 'View only';
  return h('button.chip', {type: 'button', 'aria-label': `Access: ${words}`, on: {click: () => explainAccess(session)}},
    h('svg', {viewBox: '0 0 20 20', 'aria-hidden': true},
      h('rect', {x: 4.5, y: 9, width: 11, height: 7.5, rx: 1.5}), h('path', {d: shackle})),
    h('span', text(words)));
}
