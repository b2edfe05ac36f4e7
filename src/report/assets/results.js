// The overview, and the choice of view by the address's fragment.

const results = pageData('results-data');
const comparison = pageData('comparison-data');
const trends = pageData('trends-data');

const indexOfName = new Map(results.benchmarks.map((benchmark, index) => [benchmark.name, index]));
const changeOfName = new Map(comparison?.benchmarks.map(change => [change.name, change]));
const trendOfName = new Map(trends?.benchmarks.map(trend => [trend.name, trend]));
const linkTo = name => indexOfName.has(name) ? html('a', {href: `#benchmark/${indexOfName.get(name)}`}, name) : name;

const VERDICTS = ['failed', 'timeout', 'untrusted', 'doubtful', 'trusted', 'skipped'];

function machineCard({machine, started_at: started}) {
  const describeGpu =
      gpu => [gpu.name, gpu.memory_bytes && size(gpu.memory_bytes), gpu.uuid].filter(Boolean).join(', ');
  return card(
      'Machine', facts([
        ['Started', started],
        ['Commit', machine.git_commit],
        ['Host', machine.host],
        ...machine.gpus.map(gpu => [`GPU ${gpu.index}`, describeGpu(gpu)]),
        ['CPU', [machine.cpu.model, machine.cpu.cores && plural(machine.cpu.cores, 'core')].filter(Boolean).join(', ')],
        ['Memory', machine.memory_bytes && size(machine.memory_bytes)],
        [
          'Disk',
          machine.disk.total_bytes && `${size(machine.disk.free_bytes)} free of ${size(machine.disk.total_bytes)}`
        ],
        ['Kernel', machine.kernel],
        ...Object.entries(machine.versions),
      ]));
}

function overview() {
  const all = results.benchmarks;
  const change = benchmark => changeOfName.get(benchmark.name);
  const rivals = new Map();
  for (const {rank} of all) rivals.set(rank?.group, (rivals.get(rank?.group) ?? 0) + 1);
  const placeOf = ({rank}) => rank && rivals.get(rank.group) > 1 ? rank.place : undefined;
  const causes = benchmark => benchmark.trust?.causes.map(cause => cause.kind.replaceAll('_', ' ')).join(', ');
  const reason = b => b.error?.split('\n')[0] ?? [b.shown.sentence, causes(b)].filter(Boolean).join(' ');
  const otherTime = (title, key) => numberColumn(title, benchmark => benchmark.shown[key], ns => duration(ns, 3));
  const list = table(
      [
        {title: 'Benchmark', cut: true, show: benchmark => linkTo(benchmark.name)},
        {title: 'Rank', rank: placeOf, show: b => placeOf(b) && `${b.rank.tied ? '=' : ''}${b.rank.place}`},
        numberColumn('Time', benchmark => timeOf(benchmark)?.median_ns, duration),
        numberColumn('95% interval', halfWidth, plusOrMinus),
        {title: 'Speed-up', number: benchmark => benchmark.rank?.speedup, show: speedupOf},
        otherTime('Write-back', 'write_back_ns'),
        otherTime('Span', 'span_ns'),
        otherTime('Loop', 'loop_ns'),
        {title: 'Verdict', rank: b => VERDICTS.indexOf(verdictOf(b)), show: b => badge(verdictOf(b))},
        {title: 'Change', number: b => change(b)?.ratio, show: b => namedChange(change(b))},
        {title: 'Compared', rank: b => OUTCOMES.indexOf(change(b)?.verdict), show: b => badge(change(b)?.verdict)},
        numberColumn('Compute', benchmark => perSecond(benchmark, 'flops'), rate => si(rate, 'FLOP/s')),
        numberColumn('Memory', benchmark => perSecond(benchmark, 'bytes_accessed'), rate => si(rate, 'B/s')),
        numberColumn('Roof', benchmark => benchmark.roof?.share, percent),
        {title: 'Notes', cut: true, show: reason},
      ],
      all);
  const changed = comparison?.benchmarks.map(other => other.verdict) ?? [];
  return [
    filterBar('Overview', list),
    html(
        'div', {class: 'tiles'}, tile(count(all.length), all.length === 1 ? 'benchmark' : 'benchmarks'),
        countTiles(all.map(verdictOf), VERDICTS), countTiles(changed, ['slower', 'inconclusive', 'faster'])),
    results.sweeps.length === 1 && sweepCard(results.sweeps[0], all),
    list,
    all.some(benchmark => benchmark.shown.write_back_ns) &&
        remark('Write-back is the time to store what a cold run leaves in L2. Rates, roofs and ranks add it to Time.'),
    machineCard(results),
  ];
}

const lists = [
  {fragment: '#overview', title: 'Overview', make: overview},
  results.sweeps.length > 1 && {fragment: '#sweeps', title: 'Sweeps', make: () => sweepsView(results)},
  comparison && {fragment: '#comparison', title: 'Comparison', make: () => comparisonView(comparison, linkTo)},
  trends && {fragment: '#trends', title: 'Trends', make: () => trendsView(trends, linkTo)},
].filter(Boolean);

function currentView() {
  const index = Number(/^#benchmark\/(\d+)$/.exec(location.hash)?.[1]);
  const benchmark = results.benchmarks[index];
  if (benchmark) {
    const [change, trend] = [changeOfName.get(benchmark.name), trendOfName.get(benchmark.name)];
    const extras = {change: change && changeCard(change), trend: trend && trendCard(trend, trends)};
    return {node: html('div', {}, benchmarkView(results.benchmarks, index, extras))};
  }
  // A list is made once, so that its order and filter are still there on the way back.
  const list = lists.find(({fragment}) => fragment === location.hash) ?? lists[0];
  list.node ??= html('div', {}, list.make());
  return list;
}

function show() {
  const view = currentView();
  const tab = list => html('a', {href: list.fragment, 'aria-current': list === view ? 'page' : undefined}, list.title);
  document.querySelector('nav').replaceChildren(...lists.map(tab));
  document.getElementById('view').replaceChildren(view.node);
}

addEventListener('hashchange', event => {
  show();
  const cameFrom = new URL(event.oldURL).hash;
  const row = Array.from(document.querySelectorAll('#view td a')).find(link => link.hash === cameFrom);
  if (!row) scrollTo(0, 0);
  (row ?? document.querySelector('#view h2')).focus();
});

addEventListener('keydown', event => {
  if (event.target.matches('input') || event.ctrlKey || event.metaKey || event.altKey) return;
  const selector = {'/': '#view input', j: 'a[rel=next]', k: 'a[rel=prev]'}[event.key];
  const target = selector && document.querySelector(selector);
  if (!target) return;
  event.preventDefault();
  target.focus();
  target.click();
});

show();
