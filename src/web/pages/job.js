// The page of one job.

import {actionButtons} from './actions.js';
import {keep, parameter, setAddress} from './address.js';
import {request} from './api.js';
import {figure, linePlot} from './charts.js';
import {menu} from './controls.js';
import {h} from './dom.js';
import {nodeLink, outcome, ownerLink} from './lists.js';
import {follow, isOwn, redraw, watch} from './live.js';
import {outputPanel} from './output.js';
import {badge, colourOf, empty, facts, heading, loaded, notice, pageAbout, panel, since, text, trail} from './parts.js';
import {amount, capital, counted, duration, fullTime, isLongAgo, moment, resources, sentence, size, visible}
  from './words.js';

/** @typedef {import('./charts.js').Unit} Unit */
/** @typedef {import('./dom.js').Child} Child */

/** @type {Unit} */
export const BYTES = {inWords: size, kind: 'bytes'};
/** @type {Unit} */
export const NUMBER = {inWords: amount};

/**
 * What `roost why` says.
 * @param {string} route of a job or a set
 */
export function explanation(route) {
  /** @type {Why | undefined} */
  const why = watch(`${route}/why`, {}, 10).value; // Each costs the pool a forecast.
  if (!why) return null;
  const remedy = why.remedy ?? why.advice;
  return notice(why.never ? 'bad' : why.state === 'held' ? 'warn' : 'info',
    h('p', h('strong', text(why.sentence))),
    h('ul', why.waits_for.map((line) => h('li', text(sentence(line)))),
      why.nodes.map(({count, example, reason}) =>
        h('li', 'On ', count > 1 ? counted(count, 'node') : text(example), ': ', text(reason))),
      why.failing_clause && h('li', 'Not true: ', h('code', text(why.failing_clause)))),
    remedy && h('p', why.remedy ? ['To start it now, ', text(remedy.change)] : text(capital(remedy.change)),
      remedy.command && [': ', h('code.whole', text(remedy.command))]));
}

/** @param {Job} job @param {Trace} trace */
function tracePlots({owner, booked, slots}, trace) {
  // A sample holds until the next, and the last until the end.
  const samples = [...trace.samples, {...trace.samples[trace.samples.length - 1], time: trace.until}];
  const times = samples.map(({time}) => moment(time));
  /** @param {string} title @param {'cpus' | 'memory' | 'gpus' | 'gpu_memory'} member @param {Unit} unit */
  const use = (title, member, unit) => {
    const values = samples.map((sample) => sample[member]);
    const limit = (booked?.[member] ?? 0) * slots;
    const peak = Math.max(...values.map(Number));
    if (peak === 0 && (limit === 0 || values.every((value) => value === null))) return null;
    const figures = [
      trace.is_live && `${unit.inWords(values[values.length - 1] ?? 0)} now`,
      `peak ${unit.inWords(peak)}`,
      limit > 0 && `${unit.inWords(limit)} booked`,
    ].filter(Boolean).join(' · ');
    /** @type {import('./charts.js').Series[]} */
    const series = [{label: 'Used', colour: colourOf(owner), values}];
    if (limit > 0) series.push({label: 'Booked', colour: '--muted', values: values.map(() => limit), isLimit: true});
    return figure(title, figures, linePlot(`${title} over time: ${figures}`, times, series, unit));
  };
  const traffic = [
    {label: 'Read', colour: '--active', values: samples.map((sample) => sample.read_rate)},
    {label: 'Written', colour: '--warn', values: samples.map((sample) => sample.write_rate)},
  ];
  const peaks = traffic.map(({label, values}) => `${label.toLowerCase()} ${size(Math.max(...values.map(Number)))}/s`);
  return h('div.plots',
    use('Cores', 'cpus', NUMBER), use('Memory', 'memory', BYTES),
    use('GPUs', 'gpus', NUMBER), use('GPU memory', 'gpu_memory', BYTES),
    traffic.some(({values}) => values.some((value) => Number(value) >= 1024)) &&
      figure('Disk', h('span.legend', traffic.map(({colour}, index) =>
        h('span.person', {style: {'--tint': `var(${colour})`}}, `peak ${peaks[index]}`))),
      linePlot(`Disk over time: peak ${peaks.join(', ')}`, times, traffic,
        {inWords: (rate) => `${size(rate)}/s`, kind: 'bytes'})));
}

/** @param {Job} job @param {Child} [jobChooser] */
function tracePanel(job, jobChooser) {
  if (job.starts === 0) return null;
  const attempt = parameter('attempt');
  /** @type {import('./live.js').Source<Trace>} */
  const source = watch(`/jobs/${job.id}/trace`, {attempt}, isLongAgo(job.finished_at) ? 20 : 4);
  const attempts = source.value?.attempts ?? [];
  const chooser = attempts.length > 1 &&
    menu('Run', 'attempt', attempts.map((each) => [String(each), `Run ${each}`]), String(source.value?.attempt));
  return panel('Use over time', [jobChooser, chooser], loaded(source, (trace) => (trace.samples.length > 0
    ? tracePlots(job, trace)
    : empty(job.state === 'running' ? 'The first samples are on their way' : 'The run was too short to plot'))));
}

/**
 * The plots and the output of one job of a set or a DAG. Which one is settled once, so that it stays while it is read.
 * @param {{id: string, name: string, state: string}[]} jobs to choose from
 */
export function oneOf(jobs) {
  const liveliest = () => ['running', 'failed', 'succeeded'].flatMap((wanted) =>
    jobs.filter(({state}) => state === wanted))[0]?.id;
  const chosen = parameter('job') || keep('job', liveliest) || jobs[0]?.id;
  if (!chosen) return null;
  const source = follow('chosen job', chosen, () => request(`/jobs/${encodeURIComponent(chosen)}`));
  const chooser = menu('Job', 'job', jobs.map(({id, name}) => [id, visible(name)]), chosen);
  const job = source.value;
  if (source.error && !job) return panel('Output', chooser, loaded(source, () => null));
  return job && [tracePanel(job, chooser), outputPanel(job, chooser)];
}

/**
 * It is fetched only once it is opened.
 * @param {string} id
 */
function environment(id) {
  const state = keep('environment', () => ({isOpen: false}));
  /** @param {{target: HTMLDetailsElement}} event */
  const toggle = ({target}) => {
    state.isOpen = target.open;
    redraw();
  };
  return h('details.panel', {on: {toggle}}, h('summary', h('h2', 'Environment')),
    state.isOpen && loaded(watch(`/jobs/${id}/environment`, {}, 60), (answer) => {
      const variables = Object.entries(answer.environment);
      if (variables.length === 0) return empty('It was submitted with no variables');
      return h('dl.variables', variables.map(([name, value]) => [h('dt', text(name)), h('dd', text(value))]));
    }));
}

/** @param {string | null | undefined} words */
export const verbatim = (words) => words && h('code', text(words));

/** @param {string | null} time */
export const dated = (time) => time && [fullTime(moment(time)), ' ', h('span.muted', since(time))];

/** @param {Record<string, number>} requests */
function requestsInWords({cpus, memory, gpus, disk, gpu_memory: gpuMemory, ...others}) {
  return [resources({cpus, memory, gpus}), gpuMemory && `${size(gpuMemory)} of GPU memory`,
    disk > 1 << 20 && `${size(disk)} of disk`, ...Object.entries(others).map(([name, count]) => `${count} ${name}`),
  ].filter(Boolean).join(' · ');
}

/** @param {Job} job */
function details(job) {
  const {usage, machines, assigned} = job;
  return h('div.columns',
    panel('Request', null, facts([
      ['Command', verbatim(job.command)],
      ['Folder', verbatim(job.directory)],
      ['Asks for', [text(requestsInWords(job.requests)), job.slots > 1 && `, in each of ${job.slots} slots`,
        job.auto_memory && '; its memory is learned']],
      ['Time limit', job.time_limit_seconds && duration(job.time_limit_seconds)],
      ['Priority', job.priority || null],
      ['Output', verbatim(job.output)],
      ['Error', verbatim(job.error)],
      ['Submitted', dated(job.submitted_at)],
    ])),
    job.starts > 0 && panel('Latest run', null, facts([
      ['Node', machines.length > 0 && h('span.legend', [...new Set(machines)].slice(0, 32).map(nodeLink))],
      ['GPUs', text(assigned?.gpus?.join(', '))],
      ['Started', dated(job.started_at)],
      ['Finished', dated(job.finished_at)],
      ['Run time', [duration(job.run_seconds), job.starts > 1 && `, over ${job.starts} starts`]],
      ['Exit status', job.signal ? `signal ${job.signal}` : job.exit_code],
      ['CPU time', usage?.cpu_seconds ? duration(usage.cpu_seconds) : null],
      ['GPU time', usage?.gpu_seconds ? duration(usage.gpu_seconds) : null],
      ['Peak memory', usage?.peak_memory ? size(usage.peak_memory) : null],
      ['Read and written', usage && usage.bytes_read + usage.bytes_written > 0 &&
        `${size(usage.bytes_read)} and ${size(usage.bytes_written)}`],
      ['Lost', text(job.lost_because)],
    ])));
}

/** @param {Job} job */
function standing(job) {
  const isKeptBack = job.state === 'waiting' || job.state === 'held';
  const words = outcome(job);
  const tone = job.state === 'failed' ? 'bad' : job.state === 'waiting' ? 'info' : 'warn';
  return (isKeptBack && explanation(`/jobs/${job.id}`)) || (words && notice(tone, text(sentence(words))));
}

/** @param {JobSet} set @returns {[Child, string][]} */
export function stepsAbove({finished_at: finished, parent}) {
  /** @type {[string, string]} */
  const list = finished ? ['History', '/history'] : ['Queue', '/queue'];
  return parent ? [list, [`DAG ${parseInt(String(parent), 10)}`, setAddress(parent)]] : [list];
}

/** @param {string} id */
export function jobPage(id) {
  return pageAbout(`Job ${id}`, watch(`/jobs/${encodeURIComponent(id)}`), (/** @type {Job} */ job) => {
    /** @type {JobSet | undefined} */
    const set = watch(setAddress(job.set), {}, 10).value;
    const setWords = set?.is_dag ? `DAG ${job.set}` : `Set ${job.set}`;
    const kind = set?.is_dag ? 'DAG' : 'job';
    return [
      heading([h('span.id', `Job ${job.id}`), ' ', text(job.dag_node ?? job.name)], {
        above: trail([...(set ? stepsAbove(set) : []), [setWords, setAddress(job.set)]]),
        beside: badge(job.state),
        below: [ownerLink(job.owner), h('span.command', text(job.command))],
        actions: actionButtons(kind, set?.is_dag ? job.set : job.id, job.owner, {[job.state]: 1}),
      }),
      standing(job),
      tracePanel(job),
      outputPanel(job),
      details(job),
      isOwn(job.owner) && environment(job.id),
    ];
  });
}
