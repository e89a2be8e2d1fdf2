// Use by person over time: what `roost usage` gives.

import {parameter} from './address.js';
import {request, withQuery} from './api.js';
import {barPlot} from './charts.js';
import {filtered, menu, table, tabs, userMenu} from './controls.js';
import {h} from './dom.js';
import {follow} from './live.js';
import {bar, colourOf, empty, heading, loaded, panel, person, tile} from './parts.js';
import {amount, clock, day, duration, moment, month, number, percent, visible} from './words.js';

const MOST_COLOURS = 9;

/** A period's middle names its day in any time zone. */
const middle = (/** @type {UsagePeriod} */ {from, until}) => (moment(from) + moment(until)) / 2;

/** @type {Record<string, {words: string, by: string, label: (period: UsagePeriod) => string}>} */
const RANGES = {
  '24h': {words: 'Day', by: 'hour', label: ({from}) => clock(moment(from))},
  '7d': {words: 'Week', by: 'day', label: (period) => day(middle(period))},
  '30d': {words: 'Month', by: 'day', label: (period) => day(middle(period))},
  '182d': {words: '6 months', by: 'week', label: ({from}) => day(moment(from) + 43200)},
  '365d': {words: 'Year', by: 'month', label: (period) => month(middle(period))},
};

/** @type {Record<string, {title: string, of: (row: UsageRow) => number}>} */
const MEASURES = {
  cores: {title: 'Core-hours', of: (row) => row.core_hours},
  gpus: {title: 'GPU-hours', of: (row) => row.gpu_hours},
  waste: {title: 'Wasted core-hours', of: (row) => row.wasted_core_hours},
  'gpu-waste': {title: 'Wasted GPU-hours', of: (row) => row.wasted_gpu_hours},
  allocated: {title: 'Core-hours on other clusters', of: (row) => row.allocated_core_hours},
  waiting: {title: 'Hours waited', of: (row) => row.wait_hours},
  jobs: {title: 'Jobs', of: (row) => row.jobs},
};

/** @param {UsageRow[]} rows @param {(row: UsageRow) => number | null} of */
const sum = (rows, of) => rows.reduce((total, row) => total + (of(row) ?? 0), 0);

/** @param {number} value */
const hours = (value) => (value > 0 && value < 0.01 ? '<0.01' : amount(value));

/** @param {number | null} part @param {number} whole */
const partOf = (part, whole) => (whole > 0 && part !== null ? percent(part / whole) : null);

/** @param {UsageRow[]} rows */
function totals(rows) {
  const [cores, gpus] = [sum(rows, (row) => row.core_hours), sum(rows, (row) => row.gpu_hours)];
  const shares = (/** @type {string} */ measure) => {
    const {title, of} = MEASURES[measure];
    return bar(`${title} by person`, 0, rows.map((row) =>
      ({amount: of(row), colour: colourOf(row.user), label: `${visible(row.user)}: ${hours(of(row))}`})));
  };
  const wasted = (/** @type {number} */ part, /** @type {number} */ whole) =>
    h('small', whole > 0 ? `${partOf(part, whole)} booked but idle` : 'None booked');
  const longest = Math.max(0, ...rows.map((row) => row.longest_wait_seconds ?? 0));
  return h('div.tiles',
    tile('Cores', hours(cores), 'hours', shares('cores'), wasted(sum(rows, (row) => row.wasted_core_hours), cores)),
    gpus > 0 &&
      tile('GPUs', hours(gpus), 'hours', shares('gpus'), wasted(sum(rows, (row) => row.wasted_gpu_hours), gpus)),
    tile('Waiting', hours(sum(rows, (row) => row.wait_hours)), 'hours', shares('waiting'),
      h('small', `${duration(longest)} at the longest`)),
    tile('Jobs', number(sum(rows, (row) => row.jobs)), 'started', shares('jobs'),
      h('small', `${number(sum(rows, (row) => row.runs - row.jobs))} restarts`)));
}

/** @param {Usage} usage @param {typeof MEASURES[string]} measure @param {typeof RANGES[string]} range */
function overTime({items, periods}, {title, of}, {by, label}) {
  const places = new Map(periods.map(({period}, index) => [period, index]));
  /** @type {Map<string, number[]>} */
  const byUser = new Map();
  for (const row of items) {
    const values = byUser.get(row.user) ?? periods.map(() => 0);
    values[places.get(row.period ?? '') ?? 0] += of(row);
    byUser.set(row.user, values);
  }
  const total = (/** @type {number[]} */ values) => values.reduce((a, b) => a + b, 0);
  const ranked = [...byUser].filter(([, values]) => total(values) > 0).sort(([, a], [, b]) => total(b) - total(a));
  if (ranked.length === 0) return empty('None in this period');

  const [shown, rest] = [ranked.slice(0, MOST_COLOURS), ranked.slice(MOST_COLOURS)];
  const series = shown.map(([user, values]) => ({label: visible(user), colour: colourOf(user), values}));
  if (rest.length > 0) {
    const values = periods.map((_, index) => total(rest.map(([, each]) => each[index])));
    series.push({label: 'others', colour: '--quiet', values});
  }
  const inWords = (/** @type {number} */ value) => (value < 0.1 ? number(value, 5) : amount(value));
  return [
    h('div.plots.large', barPlot(`${title} by ${by} and person. The table below has the sums.`,
      periods.map(label), series, {inWords})),
    h('footer.legend', shown.map(([user]) => person(user, filtered('user', parameter('user') ? '' : user))),
      rest.length > 0 && h('span.person', `${rest.length} others`)),
  ];
}

/** @param {UsageRow[]} rows */
function byPerson(rows) {
  /** @param {string} title @param {(row: UsageRow) => import('./dom.js').Child} cell */
  const column = (title, cell) => ({title, look: 'number labelled', cell});
  /** @param {number} part @param {number} whole */
  const withShare = (part, whole) => whole > 0 && [hours(part), h('small', partOf(part, whole))];
  const hasGpus = rows.some((row) => row.gpu_hours > 0);
  return table('Use by person', [...rows].sort((a, b) => b.core_hours - a.core_hours), (row) => row.user, [
    {title: 'Person', look: 'main', cell: (row) => person(row.user, filtered('user', row.user))},
    column('Jobs', (row) => number(row.jobs)),
    column('Core-hours', (row) => hours(row.core_hours)),
    column('Wasted cores', (row) => withShare(row.wasted_core_hours, row.core_hours)),
    hasGpus && column('GPU-hours', (row) => row.gpu_hours > 0 && hours(row.gpu_hours)),
    hasGpus && column('Wasted GPUs', (row) => withShare(row.wasted_gpu_hours, row.gpu_hours)),
    rows.some((row) => row.allocated_core_hours > 0) && column('Allocated elsewhere', (row) =>
      row.allocated_core_hours > 0 && [hours(row.allocated_core_hours),
        h('small', `${partOf(row.overflow_core_hours, row.allocated_core_hours)} booked`)]),
    column('Mean wait', (row) => row.mean_wait_seconds !== null && duration(row.mean_wait_seconds)),
    column('Longest wait', (row) => row.longest_wait_seconds !== null && duration(row.longest_wait_seconds)),
  ]);
}

export function usagePage() {
  const since = Object.hasOwn(RANGES, parameter('since')) ? parameter('since') : '30d';
  const show = Object.hasOwn(MEASURES, parameter('show')) ? parameter('show') : 'cores';
  const range = RANGES[since];
  const route = (/** @type {string} */ by) => withQuery('/usage', {since, by, user: parameter('user'), limit: 10000});
  const source = follow('usage', route(range.by), async () => {
    /** @type {Usage[]} */
    const [sums, series] = await Promise.all([request(route('')), request(route(range.by))]);
    return {rows: sums.items, series, range};
  }, 10);

  const actions = [
    tabs('Period', 'since', Object.entries(RANGES).map(([value, {words}]) => [value, words]), since),
    userMenu(source.value?.rows.map(({user}) => user)),
  ];
  const measures = menu('Measure', 'show', Object.entries(MEASURES).map(([value, {title}]) => [value, title]), show);
  return {title: 'Usage', content: [
    heading('Usage', {below: 'Who has booked what, and how much of it sat idle', actions}),
    loaded(source, ({rows, series, range: answered}) => (rows.length === 0
      ? h('section.panel', empty('No job ran in this period'))
      : [
        totals(rows),
        panel(`By ${answered.by}`, measures, overTime(series, MEASURES[show], answered)),
        panel('By person', null, byPerson(rows)),
      ])),
  ]};
}
