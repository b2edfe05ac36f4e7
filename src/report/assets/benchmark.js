// The view of one benchmark.

const isMeasured = benchmark => benchmark.status === 'ok' && benchmark.time?.median_ns > 0;
const timeOf = benchmark => isMeasured(benchmark) ? benchmark.time : undefined;
const verdictOf = benchmark => benchmark.status === 'ok' ? benchmark.trust?.verdict : benchmark.status;
// Fusion removes most of a module's bytes, so they are counted after XLA's passes where that is known.
const workOf = b => ({flops: b.cost?.flops, bytes_accessed: (b.optimized_cost ?? b.cost)?.bytes_accessed});
const withWriteBack = time => time?.median_ns + (time?.write_back_ns ?? 0);
const perSecond = (benchmark, amount) => workOf(benchmark)[amount] / withWriteBack(timeOf(benchmark)) * 1e9;
const intervalEnds = time => time?.ci_high_ns > 0 ? [time.ci_low_ns, time.ci_high_ns] : [];
const plusOrMinus = fraction => Number.isFinite(fraction) ? `±${percent(fraction)}` : '';

// To the further end, as in the terminal.
function halfWidth(benchmark) {
  const [low, high] = intervalEnds(timeOf(benchmark));
  const median = benchmark.time?.median_ns;
  return Math.max(high - median, median - low) / median;
}

function samplesCard(benchmark) {
  const {time, sample_stride: stride, sample_count: total} = benchmark;
  const inOrder = values => values.map((value, index) => [index * stride + 1, value]).filter(([, value]) => value > 0);
  const [samples, clocks] = [inOrder(time.samples_ns), inOrder(time.sample_clocks_mhz)];
  if (samples.length === 0) return null;
  const order = linearAxis([1, total], 'sample', {whole: true});
  const ends = intervalEnds(time);
  const chart = new Chart(
      'The samples in the order taken', order,
      linearAxis([...time.samples_ns, time.median_ns, ...ends], 'time', {units: TIME_UNITS}),
      {width: 1200, height: 220});
  if (ends.length > 0) chart.box(chart.left, chart.right, chart.y(ends[1]), chart.y(ends[0]), 'band');
  chart.across(chart.y(time.median_ns));
  chart.dots(samples, samples.length <= 100 ? 'medium' : '');
  const describe = ([number]) => {
    const [ns, clock] = [time.samples_ns, time.sample_clocks_mhz].map(values => values[(number - 1) / stride]);
    return `Sample ${count(number)}: ${duration(ns, 5)}${clock > 0 ? ` at ${count(clock)} MHz` : ''}`;
  };
  const caption = `${plural(total, 'sample')}${stride > 1 ? `, one in ${stride} shown` : ''}. The band is where the ` +
      'median should land in a new process. Point at a sample, or use the arrow keys.';
  const figures = [chart.figure(caption, samples, index => describe(samples[index]))];
  if (clocks.length > 0) figures.push(clockFigure(order, clocks, index => describe(clocks[index])));
  return card(clocks.length > 0 ? 'Samples and clock' : 'Samples', figures);
}

// Bins over all but the far outliers. Their width is a whole number of timer steps, or some would always stay empty.
function histogram(samples, timerStep) {
  const sorted = samples.filter(ns => ns > 0).sort((a, b) => a - b);
  const at = share => sorted[Math.round(share * (sorted.length - 1))];
  const reach = 3 * (at(0.95) - at(0.05)) || Infinity;
  const kept = sorted.filter(ns => ns >= at(0.05) - reach && ns <= at(0.95) + reach);
  const rough = (kept.at(-1) - kept[0]) / Math.min(48, 2 * Math.sqrt(kept.length)) || kept[0] / 1000;
  const width = timerStep > 0 ? Math.ceil(rough / timerStep) * timerStep : rough;
  const start = kept[0] - (timerStep > 0 ? timerStep : width) / 2;
  const binOf = ns => Math.floor((ns - start) / width);
  const bins = Array.from({length: binOf(kept.at(-1)) + 1}, (_, index) => ({from: start + index * width, held: 0}));
  for (const ns of kept) ++bins[binOf(ns)].held;
  return {bins, width, outliers: sorted.length - kept.length};
}

function distributionCard({time}) {
  if (!time.samples_ns.some(ns => ns > 0)) return null;
  const {bins, width, outliers} = histogram(time.samples_ns, time.timer_step_ns);
  const medians = time.process_medians_ns.length > 1 ? time.process_medians_ns : [];
  const chart = new Chart(
      'How many samples took each time',
      linearAxis([bins[0].from, bins.at(-1).from + width, time.median_ns, ...medians], 'time', {units: TIME_UNITS}),
      linearAxis(bins.map(bin => bin.held), 'samples', {whole: true, fromZero: true}));
  for (const {from, held} of bins) {
    chart.box(chart.x(from + width * 0.04), chart.x(from + width * 0.96), chart.y(held), chart.bottom, 'bars');
  }
  chart.upright(chart.x(time.median_ns));
  chart.dots(medians.map(ns => [ns, 0]), 'second large');
  const caption = `The line is the median${medians.length ? '; the dots are each process\'s own' : ''}.` +
      (outliers > 0 ? ` ${plural(outliers, 'far outlier')} not drawn.` : '');
  const describe = index => {
    const {from, held} = bins[index];
    return `${duration(from, 5)} to ${duration(from + width, 5)}: ${plural(held, 'sample')}`;
  };
  return card('Distribution', chart.figure(caption, bins.map(bin => [bin.from + width / 2, bin.held]), describe));
}

function rooflineCard(benchmark, all) {
  const place = other => [workOf(other).flops / workOf(other).bytes_accessed, perSecond(other, 'flops')];
  const fits = other => place(other).every(value => value > 0 && value < Infinity);
  if (!fits(benchmark)) return null;
  const {peak_flops_per_s: peak, peak_bytes_per_s: bandwidth} = benchmark.roof ?? {};
  // The compute roof depends on the number type, so only work under the same roof belongs in the picture.
  const sharesRoof = other => other.device === benchmark.device && other.roof?.peak_flops_per_s === peak;
  const shown = [benchmark, ...all.filter(other => other !== benchmark && fits(other) && sharesRoof(other))];
  const points = shown.map(place);
  const hasRoof = peak > 0 && bandwidth > 0;
  const corners = hasRoof ? [...points, [peak / bandwidth, peak]] : points;
  const intensity = logAxis(corners.map(([x]) => x), 'FLOP per byte');
  const roof = hasRoof ? [[intensity.low, intensity.low * bandwidth], corners.at(-1), [intensity.high, peak]] : [];
  const speed = logAxis([...points, ...roof].map(([, y]) => y), 'FLOP/s');
  const chart = new Chart('Speed against arithmetic intensity', intensity, speed);
  chart.line(roof, 'level');
  chart.dots(points.slice(1), 'faint');
  chart.dots(points.slice(0, 1), 'large');
  const caption = (hasRoof ? `Roof: ${si(peak, 'FLOP/s')} and ${si(bandwidth, 'B/s')}.` : 'No roof is known here.') +
      (points.length > 1 ? ' Grey dots are other benchmarks.' : '');
  const describe = index =>
      `${shown[index].name}: ${si(points[index][1], 'FLOP/s')} at ${Number(points[index][0].toPrecision(3))} per byte`;
  return card('Roofline', chart.figure(caption, points, describe));
}

// Each instruction under the roof of the unit that it runs on. A roof's height follows from any row that it bounds.
function instructionsFigure(rows, bandwidth) {
  const drawn = rows.filter(row => row.flops > 0 && row.bytes_accessed > 0 && row.flops_per_s > 0);
  if (drawn.length === 0) return null;
  const points = drawn.map(row => [row.flops / row.bytes_accessed, row.flops_per_s]);
  const bounded = drawn.filter(row => row.bound === 'compute' && row.roof_share > 0 && bandwidth > 0);
  const peaks = [...new Map(bounded.map(row => [row.math, row.flops_per_s / row.roof_share]))];
  const intensity = logAxis([...points.map(([x]) => x), ...peaks.map(([, peak]) => peak / bandwidth)], 'FLOP per byte');
  const start = [intensity.low, intensity.low * bandwidth];
  const roofs = peaks.map(([, peak]) => [start, [peak / bandwidth, peak], [intensity.high, peak]]);
  const right = extent(points.map(([x]) => x))[1];
  if (roofs.length === 0 && bandwidth > 0) roofs.push([start, [right, right * bandwidth]]);
  const speed = logAxis([...points, ...roofs.flat()].map(([, y]) => y), 'FLOP/s');
  const chart =
      new Chart('Each instruction\'s speed against its intensity', intensity, speed, {width: 1200, height: 320});
  for (const roof of roofs) chart.line(roof, 'level');
  const total = rows.reduce((sum, row) => sum + row.time_ns, 0);
  for (const [style, least, most] of [['faint', 0, 0.005], ['medium', 0.005, 0.03], ['large', 0.03, Infinity]]) {
    chart.dots(points.filter((_, i) => drawn[i].time_ns / total >= least && drawn[i].time_ns / total < most), style);
  }
  const heights = [si(bandwidth, 'B/s'), ...peaks.map(([math, peak]) => `${si(peak, 'FLOP/s')} for ${math}`)];
  const caption = `${bandwidth > 0 ? `Roofs: ${heights.join(', ')}. ` : ''}Larger dots take more time.` +
      (drawn.length < rows.length ? ' Rows without arithmetic are only in the table.' : '');
  const describe = index => {
    const {name, time_ns: ns, roof_share: share, bound} = drawn[index];
    return `${name}: ${duration(ns, 3)}${bound ? `, ${percent(share)} of the ${bound} roof` : ''}`;
  };
  return chart.figure(caption, points, describe);
}

function instructionsCard({roofline, roof}) {
  if (!roofline) return null;
  const {rows, unattributed} = roofline;
  const time = ns => duration(ns, 3);
  const unpriced = row => row.flops === undefined ? 'unpriced' : '';
  const runs = number => String(Number(number.toPrecision(6)));
  const columns = [
    {title: 'Instruction', cut: true, show: row => row.name},
    numberColumn('Lost', row => row.lost_ns, time),
    numberColumn('Time', row => row.time_ns, time),
    numberColumn('Count', row => row.executions, runs),
    numberColumn('Compute', row => row.flops_per_s, rate => si(rate, 'FLOP/s')),
    numberColumn('Memory', row => row.bytes_per_s, rate => si(rate, 'B/s')),
    numberColumn('Roof', row => row.roof_share, percent),
    {title: 'Bound', show: row => row.bound === 'compute' ? `compute, ${row.math}` : row.bound ?? unpriced(row)},
    {title: 'Source', cut: true, show: row => row.source},
    {title: 'Kernels', cut: true, show: row => row.kernels.join(', ')},
  ];
  const strangers = [
    {title: 'Unattributed', cut: true, show: kernel => kernel.name},
    numberColumn('Time', kernel => kernel.time_ns, time),
    numberColumn('Count', kernel => kernel.count, runs),
  ];
  const inMemory = rows.find(row => row.bound === 'memory' && row.roof_share > 0);
  const bandwidth = roof?.peak_bytes_per_s ?? inMemory?.bytes_per_s / inMemory?.roof_share;
  return card(
      'Roofline of each instruction', remark(roofline.summary), instructionsFigure(rows, bandwidth),
      rows.length > 0 && html('div', {class: 'long'}, table(columns, rows)),
      unattributed.length > 0 && html('div', {class: 'long'}, table(strangers, unattributed)));
}

function kernelsCard({kernels}) {
  if (kernels.length === 0) return null;
  const total = kernels.reduce((sum, kernel) => sum + kernel.total_ns, 0);
  const warning = bytes => bytes > 0 ? html('span', {class: 'warning'}, size(bytes)) : size(bytes);
  const columns = [
    {title: 'Kernel', cut: true, show: kernel => kernel.name},
    numberColumn('Time', kernel => kernel.total_ns, duration),
    numberColumn('Share', kernel => kernel.total_ns / total, percent),
    numberColumn('Count', kernel => kernel.count, count),
    {title: 'Grid', show: kernel => kernel.grid.join('×')},
    {title: 'Block', show: kernel => kernel.block.join('×')},
    numberColumn('Registers', kernel => kernel.registers, count),
    numberColumn('Shared', kernel => kernel.shared_memory_bytes, size),
    numberColumn('Local', kernel => kernel.local_memory_bytes, warning),
    numberColumn('Spill stores', kernel => kernel.spill_store_bytes, warning),
    numberColumn('Spill loads', kernel => kernel.spill_load_bytes, warning),
    numberColumn('Occupancy', kernel => kernel.occupancy, percent),
  ];
  return card('Kernels in one execution', table(columns, kernels));
}

function spillsCard({spills = []}) {
  const columns = [
    {title: 'Function', cut: true, show: spill => spill.function},
    {title: 'In the timed work', show: spill => spill.use?.verdict.replaceAll('_', ' ')},
    numberColumn('Device time', spill => spill.use?.launches ? spill.use.share : undefined, percent),
    numberColumn('Estimated cost', spill => spill.use?.spill_ns, ns => duration(ns, 2)),
    numberColumn('Messages', spill => spill.messages, count),
    numberColumn('Stores, at most', spill => spill.max_store_bytes, size),
    numberColumn('Loads, at most', spill => spill.max_load_bytes, size),
  ];
  return spills.length > 0 && card('Spills that the compiler warned of', table(columns, spills));
}

function launchesCard({launches}) {
  const columns = [
    {title: 'Kernel', cut: true, show: launch => launch.name},
    {title: 'Role', show: launch => launch.role},
    {title: 'Library', show: launch => launch.library},
    numberColumn('Launches', launch => launch.count, count),
  ];
  return launches.length > 0 && card('Every launch', table(columns, launches));
}

function loopText(time) {
  if (!time?.loop_ns) return '';
  const [loop, low, high, host] =
      [time.loop_ns, time.loop_ci_low_ns, time.loop_ci_high_ns, time.host_ns].map(ns => duration(ns, 3));
  return loop + (high && ` (${low} to ${high})`) + (host && `; the host spends ${host} in each call`);
}

function detailsCard(benchmark) {
  const {workload, experiment, time, cost, power, outputs, verification, rank} = benchmark;
  return card(
      'Details', facts([
        ['Workload', [workload.kind, workload.file].filter(Boolean).join(' ')],
        ...Object.entries(workload.parameters),
        ['Algorithm', benchmark.algorithm],
        ['Tags', benchmark.tags.join(', ')],
        ['Device', [benchmark.device, benchmark.gpu_uuid].filter(Boolean).join(' ')],
        ['Experiment', experiment && `${experiment.mode}, ${experiment.cache} cache, timed by ${experiment.timer}`],
        ['Interval from', time?.interval_basis],
        ['Processes', time?.process_medians_ns.length],
        ['Samples not used', time && `${count(time.warmup_samples)} warm-up, ${count(time.dropped_samples)} dropped`],
        ['Write-back', duration(time?.write_back_ns, 3)],
        ['Span', duration(time?.span_ns)],
        [workload.kind === 'callback' ? 'Loop' : 'Loop of warpgauge\'s launcher', loopText(time)],
        ['Wall time', duration(time?.wall_ns)],
        ['Device idle', percent(time?.idle_share)],
        ['Peak device memory', size(benchmark.peak_memory_bytes)],
        ['Compile time', duration(benchmark.compile_ns)],
        ['First run', duration(benchmark.first_run_ns)],
        [
          'Work', cost && [si(cost.flops, 'FLOP'), si(workOf(benchmark).bytes_accessed, 'B')].filter(Boolean).join(', ')
        ],
        ['Left unpriced', cost?.unpriced && plural(cost.unpriced, 'instruction')],
        ['Power', power && `${si(power.mean_w, 'W')}, ${power.energy_per_launch_j.toPrecision(3)} J a launch`],
        ['Outputs', outputs && `${count(outputs.elements)} elements, ${outputs.nan} NaN, ${outputs.infinite} infinite`],
        [
          'Verification',
          verification && `${verification.passed ? 'passed' : 'failed'} against ${verification.reference}`
        ],
        ['Rank', rank && `${rank.place}${rank.tied ? ' (tied)' : ''} in ${rank.group}`],
        ...Object.entries(benchmark.artifacts),
      ]));
}

function benchmarkTiles(benchmark) {
  const {time, roof, shown} = benchmark;
  const peak = roof?.bound === 'memory' ? si(roof.peak_bytes_per_s, 'B/s') :
                                          `${si(roof?.peak_flops_per_s, 'FLOP/s')} ${roof?.math ?? ''}`.trim();
  return html(
      'div', {class: 'tiles'}, tile(duration(time.median_ns), benchmark.device === 'gpu' ? 'busy time' : 'wall time'),
      tile(plusOrMinus(halfWidth(benchmark)), '95% interval'),
      tile(duration(shown.write_back_ns, 3), 'write-back, counted in rates'),
      tile(duration(shown.span_ns, 3), 'span, with gaps'), tile(duration(shown.loop_ns, 3), 'a call in a loop'),
      tile(si(perSecond(benchmark, 'flops'), 'FLOP/s'), 'compute'),
      tile(si(perSecond(benchmark, 'bytes_accessed'), 'B/s'), 'memory'),
      tile(percent(roof?.share), `of the ${roof?.bound} roof, ${peak}`),
      tile(time.clock_mhz && `${count(time.clock_mhz)} MHz`, 'clock'));
}

// `extras` holds the cards of the comparison and the trend.
function benchmarkView(all, index, extras) {
  const benchmark = all[index];
  const neighbour = (to, label, rel) => all[to] && html('a', {href: `#benchmark/${to}`, rel}, label);
  const causes = (benchmark.trust?.causes ?? [])
                     .map(
                         cause =>
                             [html('b', {class: toneOf(cause.verdict)}, cause.kind), ` ${cause.detail} `,
                              html('i', {}, cause.advice)]);
  const measured = isMeasured(benchmark);
  return [
    html(
        'div', {class: 'bar'}, html('h2', {tabindex: -1}, benchmark.name, badge(verdictOf(benchmark))),
        html(
            'span', {}, neighbour(index - 1, 'Previous (k)', 'prev'), ' \u2003',
            neighbour(index + 1, 'Next (j)', 'next'))),
    benchmark.error && card('Why there is no result', html('pre', {}, benchmark.error)),
    benchmark.shown.sentence && html('p', {class: 'warning'}, benchmark.shown.sentence),
    measured && benchmarkTiles(benchmark),
    causes.length + benchmark.notes.length > 0 && card('To know', bullets([...causes, ...benchmark.notes])),
    extras.change,
    ...explanationCards(benchmark),
    measured && samplesCard(benchmark),
    measured && html('div', {class: 'pair'}, distributionCard(benchmark), rooflineCard(benchmark, all)),
    instructionsCard(benchmark),
    kernelsCard(benchmark),
    spillsCard(benchmark),
    extras.trend,
    launchesCard(benchmark),
    detailsCard(benchmark),
  ];
}
