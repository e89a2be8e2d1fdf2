// What appears over the page: a dialog, a passing message, and the tip for whatever has `data-tip`.

import {h, part, render} from './dom.js';

/** @typedef {import('./dom.js').Child} Child */

/**
 * Resolves to whether the user has agreed. The safe button has the focus.
 * @param {string} title @param {Child} content @param {{yes?: string, no?: string, isGrave?: boolean}} buttons
 * @returns {Promise<boolean>}
 */
export function ask(title, content, {yes, no = 'Close', isGrave = false} = {}) {
  const dialog = /** @type {HTMLDialogElement} */ (part('dialog'));
  const answer = (/** @type {string} */ value) => ({type: 'button', on: {click: () => dialog.close(value)}});
  render(dialog, null);
  render(dialog, [
    h('h2', {id: 'dialog-title'}, title),
    content,
    h('div.actions',
      h('button', answer(''), no), yes && h(isGrave ? 'button.grave' : 'button.primary', answer('yes'), yes)),
  ]);
  dialog.returnValue = '';
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener('close', () => resolve(dialog.returnValue === 'yes'), {once: true});
  });
}

let toastTimer = 0;

/** @param {Child} message @param {{isBad?: boolean}} how */
export function toast(message, {isBad = false} = {}) {
  render(part('toast'), h('p', {class: isBad ? 'failure' : ''}, message));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => render(part('toast'), null), isBad ? 12000 : 6000);
}

/** @type {HTMLElement | null} */
let tipped = null;

export function hideStrayTip() {
  if (!tipped?.isConnected) part('tip').hidden = true;
}

/** @param {Event} event */
function showTip(event) {
  const tip = part('tip');
  tipped = event.target instanceof Element ? event.target.closest('[data-tip]') : null;
  tip.hidden = !tipped;
  if (!tipped) return;
  tip.textContent = tipped.dataset.tip ?? '';
  const box = tipped.getBoundingClientRect();
  const middle = event instanceof MouseEvent ? event.clientX : (box.left + box.right) / 2;
  const gap = 8;
  const left = Math.min(middle - tip.offsetWidth / 2, document.documentElement.clientWidth - tip.offsetWidth - gap);
  const above = box.top - tip.offsetHeight - gap;
  tip.style.translate = `${Math.round(Math.max(gap, left))}px ${Math.round(above > 0 ? above : box.bottom + gap)}px`;
}

export function handleTips() {
  document.addEventListener('pointerover', showTip);
  document.addEventListener('focusin', showTip);
  document.addEventListener('keydown', ({key}) => key === 'Escape' && (part('tip').hidden = true));
  addEventListener('wheel', () => (part('tip').hidden = true), {passive: true});
}
