// Amounts and times in words, as the commands write them.

import {watchPool} from './live.js';

/** @type {Intl.NumberFormat[]} by their decimals. To make one takes far longer than to use it. */
const numberFormats = [];

/** @param {number} value @param {number} [decimals] at most */
export function number(value, decimals = 0) {
  numberFormats[decimals] ??= new Intl.NumberFormat('en', {maximumFractionDigits: decimals});
  return numberFormats[decimals].format(value);
}

/**
 * Three digits or so.
 * @param {number} value
 */
export function amount(value) {
  return number(value, value < 10 ? 2 : value < 100 ? 1 : 0);
}

/** @param {number} part from 0 to 1 */
export const percent = (part) => `${Math.round(100 * part)}%`;

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${amount(count)} ${noun}${count === 1 ? '' : 's'}`;

/**
 * 512M, 7.1G.
 * @param {number} bytes
 */
export function size(bytes) {
  if (bytes < 1) return '0';
  const power = Math.min(5, Math.floor(Math.log2(bytes) / 10));
  const scaled = bytes / 1024 ** power;
  return Number(scaled.toFixed(scaled < 100 ? 1 : 0)) + 'BKMGTP'[power];
}

/**
 * 42s, 3m05s, 1h, 2d03h.
 * @param {number} seconds
 */
export function duration(seconds) {
  if (seconds < 10) return `${number(Math.max(0, seconds), seconds < 1 ? 2 : 1)}s`;
  const whole = Math.round(seconds);
  /** @type {[number, string][]} */
  const units = [[86400, 'd'], [3600, 'h'], [60, 'm'], [1, 's']];
  const index = units.findIndex(([length]) => whole >= length);
  const [length, letter] = units[index];
  const [smallLength, smallLetter] = units[index + 1] ?? [1, ''];
  const rest = Math.floor((whole % length) / smallLength);
  return Math.floor(whole / length) + letter + (rest ? String(rest).padStart(2, '0') + smallLetter : '');
}

/**
 * In its largest unit only.
 * @param {number} seconds
 */
export function roughly(seconds) {
  if (seconds < 90) return `${Math.round(seconds)}s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)}m`;
  return seconds < 129600 ? `${Math.round(seconds / 3600)}h` : `${Math.round(seconds / 86400)}d`;
}

/**
 * Seconds since 1970, which is how the pages reckon.
 * @param {string} time as the API has it
 */
export const moment = (time) => Date.parse(time) / 1000;

/** By the controller's clock, since the browser's may be wrong. */
export function now() {
  const pool = watchPool().value;
  return pool ? moment(pool.now) : Date.now() / 1000;
}

/** @param {Intl.DateTimeFormatOptions} options */
function calendar(options) {
  /** @type {Intl.DateTimeFormat | undefined} */
  let format;
  return (/** @type {number} */ time) => {
    format ??= new Intl.DateTimeFormat('en-GB', options);
    return format.format(time * 1000);
  };
}

export const clock = calendar({hour: '2-digit', minute: '2-digit'});
export const clockWithSeconds = calendar({timeStyle: 'medium'});
export const day = calendar({day: 'numeric', month: 'short'});
export const month = calendar({month: 'short', year: 'numeric'});
export const fullTime = calendar({dateStyle: 'medium', timeStyle: 'long'});

/**
 * With the day, unless that is today.
 * @param {number} time
 */
export function when(time) {
  const isToday = new Date(time * 1000).toDateString() === new Date(now() * 1000).toDateString();
  return isToday ? clock(time) : `${day(time)} ${clock(time)}`;
}

/** @param {number} time */
export const ago = (time) => (now() - time < 5 ? 'just now' : `${roughly(now() - time)} ago`);

/**
 * What has finished is asked for seldom, but only once its last news has come.
 * @param {string | null} finished
 */
export const isLongAgo = (finished) => finished !== null && now() - moment(finished) > 30;

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {string} text */
export const sentence = (text) => capital(text) + (/[.!?]$/.test(text) ? '' : '.');

/**
 * 4 cores, 8G, 1 GPU.
 * @param {Partial<Amounts>} amounts
 */
export function resources({cpus, memory, gpus}) {
  return [cpus && counted(cpus, 'core'), memory && size(memory), gpus && counted(gpus, 'GPU')]
    .filter(Boolean).join(' · ');
}

/**
 * Shows the characters that would hide, or turn the text around. Tabs and newlines stay.
 * @param {string} text
 */
export function visible(text) {
  return text.replace(/[^\P{Cc}\t\n]|[\u2028-\u202e\u2066-\u2069]/gu, (character) => {
    const code = character.charCodeAt(0);
    return code < 0x20 ? String.fromCharCode(0x2400 + code) : `\\u${code.toString(16).padStart(4, '0')}`;
  });
}

const TIME_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400];

/**
 * A round length that cuts a span into no more than so many parts.
 * @param {number} span @param {number} parts
 */
export function timeStep(span, parts) {
  return TIME_STEPS.find((step) => step * parts >= span) ?? Math.ceil(span / parts / 86400) * 86400;
}

/**
 * Round local times in a span, for an axis.
 * @param {number} from @param {number} to @param {number} most
 */
export function timeMarks(from, to, most) {
  const step = timeStep(to - from, most);
  const zone = -60 * new Date(to * 1000).getTimezoneOffset();
  const marks = [];
  for (let time = Math.ceil((from + zone) / step) * step - zone; time <= to; time += step) {
    const isMidnight = (time + zone) % 86400 === 0;
    // Noon names the day even where summer time has moved midnight.
    marks.push({time, label: step < 60 ? clockWithSeconds(time) : isMidnight ? day(time + 43200) : clock(time)});
  }
  return marks;
}
