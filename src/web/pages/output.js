// A job's output as it is written.

import {locked} from './actions.js';
import {keep, parameter} from './address.js';
import {request, withQuery} from './api.js';
import {tabs} from './controls.js';
import {h} from './dom.js';
import {follow, isOwn, outage, redraw} from './live.js';
import {empty, loaded, panel, text} from './parts.js';
import {isLongAgo, sentence, size, visible} from './words.js';

const FIRST_BYTES = 1 << 16;
const MOST_BYTES = 1 << 20;

/**
 * The end of a stream. Each block is whole lines that never change again, so a selection in them stays.
 * @typedef {{blocks: {offset: number, text: string}[], lastLine: string, end: number, isLive: boolean}} Tail
 */

/**
 * Much as a terminal leaves it: without colour codes, and a progress bar in its last state.
 * @param {string} raw
 */
function settle(raw) {
  // eslint-disable-next-line no-control-regex
  const plain = raw.replace(/\x1b\[[0-?]*[ -/]*[@-~]|\x1b\(B/g, ''); // `tput sgr0` writes one of each.
  return visible(plain.split('\n').map((line) => line.split('\r').filter(Boolean).pop() ?? '').join('\n'));
}

/** @param {Tail | undefined} tail @param {Output} piece @returns {Tail} */
function extended(tail, {text: fresh, offset, next_offset: end, is_live: isLive}) {
  const continued = tail?.end === offset ? tail : undefined;
  let raw = (continued?.lastLine ?? '') + fresh;
  if (!continued && offset > 0) raw = raw.slice(raw.slice(0, 1000).indexOf('\n') + 1);
  const cut = raw.length > MOST_BYTES ? raw.length : raw.lastIndexOf('\n') + 1;
  const blocks = [...continued?.blocks ?? []];
  if (cut > 0 || blocks.length === 0) blocks.push({offset, text: settle(raw.slice(0, cut))});
  while (blocks.length > 1 && end - blocks[1].offset > MOST_BYTES) blocks.shift();
  return {blocks, lastLine: raw.slice(cut), end, isLive};
}

/**
 * Resolves to null if the job keeps no such stream.
 * @param {string} id @param {string} stream @param {number} firstBytes @param {Tail | null} [tail]
 */
async function readOn(id, stream, firstBytes, tail) {
  /** @param {number | null} offset @param {number} limit @returns {Promise<Output>} */
  const read = (offset, limit) => request(withQuery(`/jobs/${id}/output`, {stream, offset, limit}));
  let piece = await (tail ? read(tail.end, MOST_BYTES) : read(null, firstBytes));
  // A job that writes faster than anyone can read is followed at its end.
  if (tail && piece.size - piece.next_offset > FIRST_BYTES) piece = await read(null, FIRST_BYTES);
  return piece.text === null ? null : extended(tail ?? undefined, piece);
}

/** @typedef {{isAtEnd: boolean, firstBytes: number}} Reader */

/**
 * It stays at the end until the user scrolls away.
 * @param {Tail} tail @param {Reader} reader
 */
function screen({blocks, lastLine, end, isLive}, reader) {
  if (end === 0) return empty(isLive ? 'Nothing written yet' : 'Nothing was written');
  /** @param {Partial<Reader>} changes */
  const change = (changes) => {
    Object.assign(reader, changes);
    redraw();
  };
  /** @param {{target: Element}} event */
  const scroll = ({target}) => {
    const isAtEnd = target.scrollHeight - target.scrollTop - target.clientHeight < 8;
    if (isAtEnd !== reader.isAtEnd) change({isAtEnd});
  };
  const drawn = (/** @type {Element} */ element) => {
    const isSelecting = getSelection()?.type === 'Range' && element.contains(getSelection()?.anchorNode ?? null);
    if (reader.isAtEnd && !isSelecting) element.scrollTop = element.scrollHeight;
  };
  const start = blocks[0].offset;
  const button = (/** @type {string} */ words, /** @type {Partial<Reader>} */ changes) =>
    h('button', {type: 'button', on: {click: () => change(changes)}}, words);

  return [
    h('pre.output', {tabindex: 0, role: 'log', 'aria-live': 'off', 'aria-label': 'Output', on: {scroll}, drawn},
      blocks.map((block) => h('span', {key: `${block.offset} ${block.text.length}`}, block.text)), settle(lastLine)),
    h('div.pager',
      h('span', start > 0 ? `The last ${size(end - start)} of ${size(end)}` : size(end), isLive && ' · following'),
      start > 0 && end - start < MOST_BYTES / 2 && button('Show more', {firstBytes: MOST_BYTES}),
      !reader.isAtEnd && button('Go to the end', {isAtEnd: true})),
  ];
}

/** @param {Job} job @param {import('./dom.js').Child} [chooser] of another job */
export function outputPanel({id, owner, starts, finished_at: finished}, chooser) {
  if (!isOwn(owner)) return panel('Output', chooser, locked('Output', owner));
  if (starts === 0) return panel('Output', chooser, empty(finished ? 'The job never ran' : 'The job has not started'));

  const stream = parameter('stream') === 'stderr' ? 'stderr' : 'stdout';
  const reader = keep(`reader ${id} ${stream}`, () => ({isAtEnd: true, firstBytes: FIRST_BYTES}));
  /** @type {import('./live.js').Source<Tail | null>} */
  const source = follow(`output ${id} ${stream}`, `${reader.firstBytes} ${starts}`,
    (tail) => readOn(id, stream, reader.firstBytes, tail), isLongAgo(finished) ? 20 : 2);
  source.isOnNode = true;
  const trouble = source.error?.isOutage && !outage() && source.error.message;
  const streams = tabs('Stream', 'stream', [['', 'stdout'], ['stderr', 'stderr']]);

  return panel('Output', [chooser, streams],
    (source.value || !trouble) &&
      loaded(source, (tail) => (tail ? screen(tail, reader) : empty(`The job does not keep its ${stream}`))),
    trouble && h('footer', text(sentence(trouble)), ' The page keeps trying.'));
}
