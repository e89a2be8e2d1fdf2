// The page of one set, which may be a DAG.

import {actionButtons} from './actions.js';
import {keep, parameter, setAddress} from './address.js';
import {barPlot, figure} from './charts.js';
import {menu, pager, tabs} from './controls.js';
import {dagPanels} from './dag.js';
import {h} from './dom.js';
import {BYTES, NUMBER, dated, explanation, stepsAbove, tracePanel, verbatim} from './job.js';
import {expectedStart, jobTable, ownerLink} from './lists.js';
import {watch} from './live.js';
import {outputPanel} from './output.js';
import {badge, colourOf, empty, facts, heading, loaded, pageAbout, panel, progress, statesIn, text, tint, toneOf, trail}
  from './parts.js';
import {capital, counted, duration, number, resources} from './words.js';

/** @type {[keyof Report['resources'], string, import('./charts.js').Unit][]} */
const MEASURES = [
  ['time', 'Run time', {inWords: duration}],
  ['memory', 'Peak memory', BYTES],
  ['cpus', 'Cores kept busy', NUMBER],
  ['gpus', 'GPUs kept busy', NUMBER],
  ['gpu_memory', 'Peak GPU memory', BYTES],
];

/** @param {Report} report @param {string} owner */
function histograms(report, owner) {
  return h('div.plots.small', MEASURES.map(([member, title, {inWords}]) => {
    const {used, requested, histogram} = report.resources[member];
    if (!used || histogram.length === 0) return null;
    const figures = [`median ${inWords(used.median)}`, `most ${inWords(used.most)}`,
      requested && `asked ${inWords(requested.most)}`].filter(Boolean).join(' · ');
    const labels = histogram.map(({from, to}) => `${inWords(from)}–${inWords(to)}`);
    const series = [{label: 'Jobs', colour: colourOf(owner), values: histogram.map(({jobs}) => jobs)}];
    return figure(title, figures, barPlot(`${title}, by jobs: ${figures}`, labels, series));
  }));
}

/**
 * What `roost report` says.
 * @param {JobSet} set
 */
function reportPanel({set, owner, counts, finished_at: finished}) {
  if (counts.running + counts.succeeded + counts.failed === 0) return null;
  const source = watch(`${setAddress(set)}/report`, {}, finished ? 60 : 10);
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

/**
 * The output of one of the listed jobs. Which one is settled once, so that it stays while it is read.
 * @param {Job[]} jobs
 */
function sampleOutput(jobs) {
  const liveliest = jobs.find(({state}) => state === 'running') ?? jobs.find(({starts}) => starts > 0);
  const id = parameter('job') || keep('job', () => liveliest?.id) || jobs[0]?.id;
  if (!id) return null;
  const chooser = jobs.length > 1 && menu('Job', 'job', jobs.map((job) => [job.id, `Job ${job.id}`]), id);
  const job = jobs.find((each) => each.id === id) ?? watch(`/jobs/${encodeURIComponent(id)}`).value;
  return job && outputPanel(job, chooser);
}

/** @param {JobSet} set */
function jobPanels(set) {
  const query = {state: parameter('state'), cursor: parameter('cursor'), limit: 15};
  const jobs = watch(`${setAddress(set.set)}/jobs`, query);
  /** @type {Job[]} */
  const listed = jobs.value?.items ?? [];
  return [
    jobsPanel(set, jobs),
    set.job_count === 1 ? listed.map(tracePanel) : reportPanel(set),
    sampleOutput(listed),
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
        actions: actionButtons('set', set.set, set.owner, counts),
      }),
      counts.waiting + counts.held > 0 && explanation(setAddress(set.set)),
      set.is_dag ? dagPanels(set) : jobPanels(set),
      panel('Request', null, facts([
        ['Command', verbatim(set.command)],
        ['Folder', verbatim(set.directory)],
        ['Asks for', set.requests && resources(set.requests)],
        ['Queue', text(set.queue)],
        ['Expected start', expectedStart(set)],
        ['Submitted', dated(set.submitted_at)],
        ['Finished', dated(set.finished_at)],
      ])),
    ];
  });
}
