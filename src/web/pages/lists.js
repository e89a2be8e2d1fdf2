// The tables of sets and jobs, which several pages have.

import {jobAddress, nodeAddress, setAddress} from './address.js';
import {withQuery} from './api.js';
import {table} from './controls.js';
import {h} from './dom.js';
import {badge, bar, colourOf, countsInWords, isCluster, person, phrases, progress, since, text} from './parts.js';
import {amount, capital, duration, moment, now, number, resources, roughly, size, visible, when} from './words.js';

/** @typedef {import('./dom.js').Child} Child */

/** @param {string} name */
export const nodeLink = (name) => h('a', {href: nodeAddress(name)}, text(name));

/** @param {string} owner */
export const ownerLink = (owner) => person(owner, withQuery('/queue', {user: owner}));

/** @param {string} href @param {Work & {is_dag?: boolean, interactive?: boolean, parent?: string | null}} work */
function titleCell(href, {id, name, command, is_dag: isDag, interactive, parent}) {
  const brief = command.replace(/^\/\S*\//, ''); // The program's folder would push its arguments out of sight.
  return [
    h('a.row-link', {href, title: visible(name || command)},
      h('span.id', id), ' ', name ? text(name) : h('span.command', text(brief))),
    isDag && h('span.tag', 'DAG'),
    interactive && h('span.tag', 'interactive'),
    parent && h('a.tag', {href: setAddress(parent)}, `in DAG ${parseInt(parent, 10)}`),
    name && !isDag && h('small.command', {title: visible(command)}, text(brief)),
  ];
}

/** @param {JobSet} set */
function setTitle(set) {
  return titleCell(set.job_count === 1 && !set.is_dag ? jobAddress(`${set.set}.0`) : setAddress(set.set), set);
}

/** @param {JobSet} set @returns {Child} */
export function expectedStart({counts, never, expected_start: start, is_guess: isGuess, outlook}) {
  if (never) return h('strong.bad', 'never');
  if (!start) return counts.waiting > 0 && h('span.muted', {title: outlook}, 'unknown');
  const wait = moment(start) - now();
  return [
    h('span', {title: outlook}, wait < 10 ? 'any moment' : `in ${roughly(wait)}`),
    h('small', h('time', {datetime: start}, when(moment(start))), isGuess && ', a guess'),
  ];
}

/** @param {JobSet} set */
function setProgress({is_dag: isDag, finished_at: finished, done, total, counts}) {
  if (!isDag || finished) return [progress(counts), h('small', phrases(countsInWords(counts).split(', '), ','))];
  const label = `${number(done)} of ${number(total)} nodes done`;
  return [bar(label, total, [{amount: done, colour: '--good', label}]), h('small', label)];
}

/** @param {JobSet[]} sets @param {{isSortable?: boolean}} how */
export function queueTable(sets, {isSortable = false} = {}) {
  const sort = (/** @type {string} */ order) => (isSortable ? order : undefined);
  return table('Sets in the queue', sets, (set) => set.set, [
    {title: 'Set', look: 'main', sort: sort('-id'), cell: setTitle},
    {title: 'Owner', sort: sort('owner'), cell: (set) => ownerLink(set.owner)},
    {title: 'State', cell: (set) => badge(set.state)},
    {title: 'Jobs', look: 'progress', sort: sort('-waiting'), cell: setProgress},
    {title: 'Reason', look: 'prose', cell: ({reason, requests, warning}) => [
      reason && [text(capital(reason)), requests && h('small', `Asks for ${resources(requests)}`)],
      warning && h('small.warn', text(capital(warning)))]},
    {title: 'Expected start', look: 'labelled', cell: expectedStart},
    {title: 'Submitted', look: 'number optional', cell: (set) => since(set.submitted_at)},
  ]);
}

/** @param {JobSet[]} sets */
export function finishedSetTable(sets) {
  const took = (/** @type {JobSet} */ set) => set.finished_at && moment(set.finished_at) - moment(set.submitted_at);
  return table('Finished sets', sets, (set) => set.set, [
    {title: 'Set', look: 'main', cell: setTitle},
    {title: 'Owner', cell: (set) => person(set.owner)},
    {title: 'State', cell: (set) => badge(set.state)},
    {title: 'Jobs', look: 'progress', cell: setProgress},
    {title: 'Took', look: 'number labelled', cell: (set) => duration(took(set) || 0)},
    {title: 'Finished', look: 'number', cell: (set) => since(set.finished_at)},
  ]);
}

/**
 * What is used, of what is booked.
 * @param {string} owner @param {number | null | undefined} used @param {number | null | undefined} booked
 * @param {(value: number) => string} inWords
 */
function meter(owner, used, booked, inWords) {
  if (!booked) return null;
  const words = typeof used === 'number' ? inWords(used) : '–';
  const label = `${words} used of ${inWords(booked)}`;
  const colour = used && used > 1.1 * booked ? '--bad' : colourOf(owner);
  return [
    h('span.ratio', words, h('span.muted', ` / ${inWords(booked)}`)),
    bar(label, booked, [{amount: used ?? 0, colour, label}]),
  ];
}

/** @param {{machine: string | null, machines: string[], cards?: string[]}} job */
function whereabouts({machine, machines, cards = []}) {
  return machine && [
    nodeLink(machine),
    machines.length > 1 && ` +${machines.length - 1}`,
    cards.length > 0 && h('small', `GPU ${cards.join(', ')}`),
  ];
}

/** @param {Run[]} runs */
export function runTable(runs) {
  const hasGpus = runs.some((run) => run.booked.gpus);
  return table('Running jobs', runs, (run) => run.id, [
    {title: 'Job', look: 'main', cell: (run) => [
      titleCell(run.is_dag ? setAddress(run.set) : jobAddress(run.id), run),
      run.state !== 'running' && badge(run.state),
      run.warning && h('small.warn', text(capital(run.warning)))]},
    {title: 'Owner', cell: (run) => ownerLink(run.owner)},
    (isCluster() || hasGpus) && {title: 'Node', cell: whereabouts},
    {title: 'Time', look: 'number', cell: ({run_seconds: time, time_limit_seconds: limit}) => [
      duration(Math.floor(time)), limit && h('small', `of ${duration(limit)}`)]},
    {title: 'Cores', look: 'meter', cell: ({owner, used, booked}) => meter(owner, used.cpus, booked.cpus, amount)},
    {title: 'Memory', look: 'meter', cell: ({owner, used, booked}) => meter(owner, used.memory, booked.memory, size)},
    hasGpus &&
      {title: 'GPUs', look: 'meter', cell: ({owner, used, booked}) => meter(owner, used.gpus, booked.gpus, amount)},
  ]);
}

/**
 * How a job has ended, or why it does not run.
 * @param {Job} job
 */
export function outcome({reason, warning, exit_code: code, signal}) {
  if (reason || warning) return capital(reason ?? warning ?? '');
  return signal ? `Killed by signal ${signal}` : code ? `Exit status ${code}` : null;
}

/** @param {Job[]} jobs @param {{isOneSet?: boolean}} how */
export function jobTable(jobs, {isOneSet = false} = {}) {
  return table('Jobs', jobs, (job) => job.id, [
    {title: 'Job', look: 'main', cell: (job) =>
      titleCell(jobAddress(job.id), {...job, name: isOneSet ? null : job.dag_node ?? job.name})},
    !isOneSet && {title: 'Owner', cell: (job) => person(job.owner)},
    {title: 'State', cell: (job) => badge(job.state)},
    jobs.some(outcome) && {title: 'Reason', look: 'prose', cell: (job) => text(outcome(job))},
    isCluster() && {title: 'Node', cell: whereabouts},
    {title: 'Time', look: 'number', cell: (job) => job.starts > 0 && duration(job.run_seconds)},
    {title: 'Peak memory', look: 'meter lone number', cell: ({owner, starts, usage, booked}) =>
      starts > 0 && meter(owner, usage?.peak_memory || null, booked?.memory, size)},
    {title: 'Finished', look: 'number optional', cell: (job) => since(job.finished_at)},
  ]);
}
