// The views of a comparison and of the history, and their parts in a benchmark's view.

const OUTCOMES = ['slower', 'failed', 'inconclusive', 'vanished', 'faster', 'appeared', 'recovered', 'same', 'skipped'];

const describeDifference = difference => `${difference.what}: ${difference.before} → ${difference.after}`;
const changeInterval = change =>
    change.ratio_low && `${ratioChange(change.ratio_low)} to ${ratioChange(change.ratio_high)}`;
const quotesBusy = change => (change.metric ?? 'busy') === 'busy';
const metricName = change => (change.metric ?? '') + (change.with_write_back ? '+write-back' : '');
// Of a comparison's row, one of its figures or a change point.
const namedChange = change =>
    change?.ratio && `${quotesBusy(change) ? '' : `${change.metric} `}${ratioChange(change.ratio)}`;
const clockChange = factor => Math.abs(factor - 1) >= 5e-5 ? ratioChange(factor) : '';

// Under a row's change, that of the other time which was weighed, if either moved, and the clock's part.
function changeCell(change) {
  const other = change.figures.find(figure => figure.metric !== change.metric);
  const moved = figure => ['slower', 'faster'].includes(figure.verdict);
  const tells = other && (moved(other) || (moved(change) && !quotesBusy(change)));
  const second = tells && html('div', {class: 'dim'}, `${other.metric} ${ratioChange(other.ratio)}`);
  const clock = clockChange(change.rescaled_by);
  return change.ratio && [ratioChange(change.ratio), second, clock && html('div', {class: 'dim'}, `clock ${clock}`)];
}

// An axis that holds every change. Beyond 2% it turns logarithmic, so that a huge change does not flatten the others.
function changeAxis(changes, threshold) {
  const width = 260;
  const shown = changes.filter(c => c.ratio_low).flatMap(c => [c.ratio_low - 1, c.ratio - 1, c.ratio_high - 1]);
  const [least, most] = extent([-0.02, 0.02, -threshold, threshold, ...shown]);
  const [low, high] = [Math.max(-1, Math.floor(100 * least) / 100), Math.ceil(100 * most) / 100];
  const bend = fraction => Math.asinh(Math.max(low, Math.min(high, fraction)) / 0.02);
  const x = fraction => 22 + (bend(fraction) - bend(low)) / (bend(high) - bend(low)) * (width - 52);
  const ticks = [0];
  for (const tick of [low, high, -0.1, 0.1, 1, -0.02, 0.02, -0.01, 0.01]) {
    if (ticks.every(other => Math.abs(x(tick) - x(other)) >= 40) || tick === low || tick === high) ticks.push(tick);
  }
  return {width, x, ticks: [...new Set(ticks)].sort((a, b) => a - b), threshold};
}

function axisTitle({width, x, ticks}) {
  const label = tick => tick === 0 ? '0' : signed(tick, `${count(100 * tick)}%`);
  return svg(
      'svg', {width, height: 20, role: 'img', 'aria-label': `From ${label(ticks[0])} to ${label(ticks.at(-1))}`},
      ticks.map(tick => svg('text', {x: x(tick), y: 15, 'text-anchor': 'middle'}, label(tick))));
}

// The interval over the band that the threshold ignores.
function intervalBar(change, {width, x, ticks, threshold}) {
  if (!change.ratio_low) return null;
  const height = 20;
  return svg(
      'svg', {width, height, class: toneOf(change.verdict), 'aria-hidden': true},
      path('grid', ticks.map(tick => `M${x(tick)} 0V${height}`)),
      path('band neutral', [`M${x(-threshold)} 0H${x(threshold)}V${height}H${x(-threshold)}Z`]),
      path('mark', [`M${x(0)} 0V${height}`]),
      path('range', [`M${x(change.ratio_low - 1)} ${height / 2}H${x(change.ratio_high - 1)}`]),
      path('estimate', dotsAt([[x(change.ratio - 1), height / 2]])));
}

const flagList = flags => flags.flatMap(
    (flag, index) => [index > 0 && ', ', html('span', {title: flag.detail}, flag.kind.replaceAll('_', ' '))]);

function comparisonView(comparison, linkTo) {
  const rank = change => OUTCOMES.indexOf(change.verdict);
  const changes = [...comparison.benchmarks].sort((a, b) => rank(a) - rank(b) || (b.ratio ?? 0) - (a.ratio ?? 0));
  const axis = changeAxis(changes, comparison.threshold);
  const allPlain = changes.every(change => quotesBusy(change) && !change.with_write_back);
  const list = table(
      [
        {title: 'Benchmark', cut: true, show: change => linkTo(change.name)},
        {title: 'Verdict', rank, show: change => badge(change.verdict)},
        {title: 'Metric', show: change => !allPlain && metricName(change)},
        numberColumn('Old', change => change.old_ns, duration),
        numberColumn('New', change => change.new_ns, duration),
        {title: 'Change', number: change => change.ratio, show: changeCell},
        {title: 'Interval', number: change => change.ratio_low, show: changeInterval},
        {title: axisTitle(axis), chart: true, show: change => intervalBar(change, axis)},
        numberColumn('Can detect', change => change.detectable, percent),
        {title: 'Flags', show: change => flagList(change.flags)},
      ],
      changes);
  return [
    filterBar('Comparison', list),
    remark(
        `Old: ${comparison.old_name}. New: ${comparison.new_name}. Threshold ${percent(comparison.threshold)}. ` +
        `All intervals hold together with ${
            Number((100 - 100 * comparison.false_alarm_rate).toFixed(6))}% confidence.`),
    html('div', {class: 'tiles'}, countTiles(changes.map(change => change.verdict), OUTCOMES)),
    list,
    changes.some(change => clockChange(change.rescaled_by)) &&
        remark('Change leaves out what the card\'s clock did to the time, which stands under it.'),
    comparison.differences.length > 0 &&
        card('Also different', bullets(comparison.differences.map(describeDifference))),
  ];
}

function kernelNote(kernel) {
  if (kernel.old_count === 0) return 'came';
  if (kernel.new_count === 0) return 'went';
  return kernel.differences.map(describeDifference).join('; ');
}

// What differs between the optimised modules, by rank.
function moduleTable(diff) {
  const timed = diff.ranked_by === 'time';
  const gained = key => change =>
      key in change.old && key in change.new ? change.new[key] - change.old[key] : undefined;
  const time = side => side.instructions.length > 0 ? side.time_ns : undefined;
  const names = change => (change.new.instructions.length > 0 ? change.new : change.old).instructions;
  return table(
      [
        {title: 'What', show: change => `${change.count > 1 ? `${change.count}x\u00a0` : ''}${change.kind}`},
        {title: 'Work', cut: true, show: change => change.work},
        {title: 'Source', cut: true, show: change => change.source?.split('/').at(-1)},
        ...timed ?
            [
              numberColumn('Old', change => time(change.old), duration),
              numberColumn('New', change => time(change.new), duration),
              numberColumn('Change', gained('time_ns'), ns => signed(ns, duration(ns, 3))),
            ] :
            [
              numberColumn('Flops', gained('flops'), amount => signed(amount, count(amount))),
              numberColumn('Transcendentals', gained('transcendentals'), amount => signed(amount, count(amount))),
              numberColumn('Bytes', gained('bytes_accessed'), amount => signed(amount, count(amount))),
            ],
        {title: 'Cause', show: change => change.causes.join(' or ')},
        {title: 'Also different', cut: true, show: change => change.differences.map(describeDifference).join('; ')},
        {title: 'Instructions', cut: true, show: change => names(change).join(', ')},
      ],
      diff.changes);
}

function moduleParts(diff) {
  const tally = `${plural(diff.structural_change_count, 'structural change')} in the optimised module`;
  const order = diff.changes.length > 0 ? `; all changes are ranked by ${diff.ranked_by}` : '';
  return [remark([tally + order, ...diff.notes].join('; ') + '.'), diff.changes.length > 0 && moduleTable(diff)];
}

function changeCard(change) {
  const gained = kernel => kernel.new_ns - kernel.old_ns;
  const summary =
      change.ratio && `${duration(change.old_ns)} → ${duration(change.new_ns)}, ${ratioChange(change.ratio)}`;
  const metric = (!quotesBusy(change) || change.with_write_back) && `${metricName(change)}: `;
  const clock = clockChange(change.rescaled_by);
  const figureColumns = [
    {title: 'Metric', show: figure => figure.metric},
    {title: 'Alone', show: figure => badge(figure.verdict)},
    numberColumn('Old', figure => figure.old_ns, duration),
    numberColumn('New', figure => figure.new_ns, duration),
    numberColumn('Change', figure => figure.ratio, ratioChange),
    {title: 'Interval', number: figure => figure.ratio_low, show: changeInterval},
  ];
  const certainty = change.ratio_low &&
      ` (${changeInterval(change)}). Could detect ${percent(change.detectable)}; noise basis: ${change.noise_basis}.`;
  const kernelColumns = [
    {title: 'Kernel', cut: true, show: kernel => kernel.name},
    numberColumn('Old', kernel => kernel.old_count ? kernel.old_ns : undefined, duration),
    numberColumn('New', kernel => kernel.new_count ? kernel.new_ns : undefined, duration),
    numberColumn('Change', gained, ns => signed(ns, duration(ns, 3))),
    {title: 'Also different', show: kernelNote},
  ];
  return card(
      'Against the baseline', html('p', {}, badge(change.verdict), ' ', metric, summary, certainty),
      clock && remark(`The card's clock moved the time by ${clock}, which the change leaves out.`),
      change.figures.length > 1 && table(figureColumns, change.figures),
      bullets([...change.flags.map(flag => flag.detail), ...change.differences.map(describeDifference)]),
      change.module && moduleParts(change.module),
      change.kernels.length > 0 && change.module?.ranked_by !== 'time' && table(kernelColumns, change.kernels));
}

const runName = run => shortCommit(run.commit) || `run ${run.id}`;
const commitRange = point => `${runName(point.after)}..${runName(point.until)}`;

// A trend's busy time and, where the host or gaps have limited the work, its loop. The last is what a caller pays.
function tracksOf(trend) {
  const track = (label, runs, times, isLoop) => {
    const steps = trend.change_points.filter(point => quotesBusy(point) !== isLoop);
    return {label, runs, times, steps, starts: steps.map(point => runs.indexOf(point.run))};
  };
  const median = track('median', trend.runs, trend.medians_ns, false);
  return trend.loops_ns.length > 0 ? [median, track('loop', trend.loop_runs, trend.loops_ns, true)] : [median];
}

function trendsView(trends, linkTo) {
  const paid = trend => tracksOf(trend).at(-1);
  const latest = trend => trend.change_points.at(-1);
  const step = point => point && html('span', {class: point.ratio > 1 ? 'bad' : 'good'}, namedChange(point));
  const list = table(
      [
        {title: 'Benchmark', cut: true, show: trend => linkTo(trend.name)},
        {title: 'Metric', show: trend => trend.loops_ns.length > 0 && 'loop'},
        {title: 'Time, oldest run first', chart: true, show: trend => sparkline(paid(trend).times, paid(trend).starts)},
        numberColumn('Results', trend => trend.runs.length, count),
        numberColumn('Latest', trend => paid(trend).times.at(-1), duration),
        numberColumn('Change points', trend => trend.change_points.length, count),
        {title: 'Last change', number: trend => latest(trend)?.ratio, show: trend => step(latest(trend))},
        {title: 'Commits', show: trend => latest(trend) && commitRange(latest(trend))},
      ],
      trends.benchmarks);
  const scope = `${plural(trends.runs.length, 'run')} in the history. Failed and untrusted results are left out.`;
  return [filterBar('Trends', list), remark(scope), list];
}

function trackFigure(track, trend, runs) {
  // By the benchmark's runs, so that a loop which older ones lack lines up with the median.
  const numbers = new Map(trend.runs.map((id, index) => [id, index + 1]));
  const points = track.times.map((ns, index) => [numbers.get(track.runs[index]), ns]);
  const chart = new Chart(
      `The ${track.label} in each run`, linearAxis([1, trend.runs.length], 'run, oldest first', {whole: true}),
      linearAxis(track.times, track.label, {units: TIME_UNITS}), {width: 1200, height: 230});
  chart.dots(points, points.length <= 100 ? 'medium' : '');
  const starts = track.starts.map(index => points[index][0] - 0.5);
  track.steps.forEach((point, index) => {
    const [from, at, to] = [starts[index - 1] ?? points[0][0], starts[index], starts[index + 1] ?? points.at(-1)[0]];
    chart.line([[from, point.old_ns], [at, point.old_ns], [at, point.new_ns], [to, point.new_ns]], 'level');
  });
  const describe = index => {
    const run = runs.get(track.runs[index]);
    return `${runName(run)}, ${run.started_at}: ${duration(track.times[index], 5)}`;
  };
  const caption = `${plural(points.length, 'run')} on ${trend.machine}, ${plural(starts.length, 'change point')}.`;
  return chart.figure(caption, points, describe);
}

function trendCard(trend, trends) {
  const runs = new Map(trends.runs.map(run => [run.id, run]));
  const columns = [
    {title: 'Commits', show: commitRange},
    {title: 'Seen by', show: point => point.until.started_at},
    {title: 'Metric', show: point => point.metric},
    numberColumn('Old', point => point.old_ns, duration),
    numberColumn('New', point => point.new_ns, duration),
    numberColumn('Change', point => point.ratio, ratioChange),
    {title: 'Also different', show: point => point.differences.map(describeDifference).join('; ')},
  ];
  return card(
      'Trend', tracksOf(trend).reverse().map(track => trackFigure(track, trend, runs)),
      trend.change_points.length > 0 && table(columns, trend.change_points));
}
