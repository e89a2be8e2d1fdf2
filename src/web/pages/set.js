// The page of one set, which may be a DAG.

import {actionButtons} from './actions.js';
import {parameter, setAddress} from './address.js';
import {figure, histogramPlot} from './charts.js';
import {pager, tabs} from './controls.js';
import {dagPanels} from './dag.js';
import {h} from './dom.js';
import {BYTES, NUMBER, dated, explanation, oneOf, stepsAbove, verbatim} from './job.js';
import {expectedStart, jobTable, ownerLink} from './lists.js';
import {watch} from './live.js';
import {
  badge, colourOf, empty, facts, heading, loaded, notice, pageAbout, panel, phrases, progress, statesIn, text, tint,
  toneOf, trail,
} from './parts.js';
import {capital, counted, duration, isLongAgo, number, resources, sentence} from './words.js';

/** @type {[keyof Report['resources'], string, import('./charts.js').Unit][]} */
const MEASURES = [
  ['time', 'Run time', {inWords: duration, kind: 'seconds'}],
  ['memory', 'Peak memory', BYTES],
  ['cpus', 'Cores kept busy', NUMBER],
  ['gpus', 'GPUs kept busy', NUMBER],
  ['gpu_memory', 'Peak GPU memory', BYTES],
];

/** @param {Report} report @param {string} owner */
function histograms(report, owner) {
  return h('div.plots.small', MEASURES.map(([member, title, unit]) => {
    const {inWords} = unit;
    const {used, requested, histogram} = report.resources[member];
    if (!used || histogram.length === 0) return null;
    const figures = [`median ${inWords(used.median)}`, `most ${inWords(used.most)}`,
      requested && `asked ${inWords(requested.most)}`];
    const summary = `${title}, by jobs: ${figures.filter(Boolean).join(', ')}`;
    return figure(title, phrases(figures), histogramPlot(summary, histogram, requested?.most, colourOf(owner), unit));
  }));
}

/**
 * What `roost report` says.
 * @param {JobSet} set
 */
function reportPanel({set, owner, counts, finished_at: finished}) {
  if (counts.running + counts.succeeded + counts.failed === 0) return null;
  const source = watch(`${setAddress(set)}/report`, {}, isLongAgo(finished) ? 60 : 10);
  return panel('What its jobs used', null, loaded(source, (/** @type {Report} */ report) => [
    histograms(report, owner),
    h('footer', report.notes.map((note) => h('p', text(note))),
      report.lines.length > 0 && h('p.legend', report.is_provisional ? 'So far, this would do:' : 'Next time, ask for:',
        report.lines.map((line) => h('code.whole', line)))),
  ]));
}

/** @param {JobSet} set @param {import('./live.js').Source<Paged<Job>>} jobs */
function jobsPanel({counts, job_count: total}, jobs) {
  /** @type {import('./controls.js').Choices} */
  const states = statesIn(counts).map((state) => [state, [
    h('span.person', {style: tint(toneOf(state))}, capital(state)), ' ', h('span.muted', number(counts[state]))]]);
  return panel('Jobs', tabs('State', 'state', [['', ['All ', h('span.muted', number(total))]], ...states]),
    h('div.overall', progress(counts)),
    loaded(jobs, (page) => [
      page.items.length > 0 ? jobTable(page.items, {isOneSet: true}) : empty('No jobs match'), pager(page, 'jobs')]));
}

/** @param {JobSet} set */
function jobPanels(set) {
  const query = {state: parameter('state'), cursor: parameter('cursor'), limit: 15};
  const jobs = watch(`${setAddress(set.set)}/jobs`, query);
  /** @type {Job[]} */
  const listed = jobs.value?.items ?? [];
  return [
    jobsPanel(set, jobs),
    set.job_count > 1 && reportPanel(set),
    oneOf(listed.map(({id, state}) => ({id, state, name: `Job ${id}`}))),
  ];
}

/** @param {string} id */
export function setPage(id) {
  return pageAbout(`Set ${id}`, watch(`/sets/${encodeURIComponent(id)}`), (/** @type {JobSet} */ set) => {
    const {counts} = set;
    const done = `${number(set.done)} of ${counted(set.total, set.is_dag && !set.finished_at ? 'node' : 'job')} done`;
    return [
      heading([h('span.id', `${set.is_dag ? 'DAG' : 'Set'} ${set.set}`), ' ', text(set.name)], {
        above: trail(stepsAbove(set)),
        beside: badge(set.state),
        below: [ownerLink(set.owner), !(set.is_dag && set.finished_at) && h('span', done)],
        actions: actionButtons(set.is_dag ? 'DAG' : 'set', set.set, set.owner, counts),
      }),
      set.warning && notice('warn', text(sentence(set.warning))),
      counts.waiting + counts.held > 0 && explanation(setAddress(set.set)),
      set.is_dag ? dagPanels(set) : jobPanels(set),
      panel('Request', null, facts([
        ['Command', verbatim(set.command)],
        ['Folder', verbatim(set.directory)],
        ['Asks for', !set.is_dag && set.requests && resources(set.requests)],
        ['Queue', text(set.queue)],
        ['Expected start', expectedStart(set)],
        ['Submitted', dated(set.submitted_at)],
        ['Finished', dated(set.finished_at)],
      ])),
    ];
  });
}
