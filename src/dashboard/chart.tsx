import { useEffect, useRef, useState } from 'preact/hooks';
import uPlot from 'uplot';
import type { View } from './parts.js';

const HEIGHT = 170;
const TICK_SECONDS = [
  1,
  5,
  15,
  30,
  60,
  300,
  900,
  3600,
  ...[3, 6, 12, 24, 48, 168, 720, 8760].map((hours) => hours * 3600),
];
const dark = matchMedia('(prefers-color-scheme: dark)');

export interface Point {
  at: string;
  value: number | null;
  interval?: readonly number[] | null;
}

interface Props {
  label: string;
  points: Point[];
  format(value: number): string;
  /** A budget or a threshold, drawn as a dashed line. */
  limit?: number | null;
  isShare?: boolean;
  hasDots?: boolean;
  empty: string;
}

export function Chart(props: Props): View {
  const { label, points, format, hasDots, empty } = props;
  if (points.length < (hasDots ? 1 : 2)) return <p class="chart faint vacant">{empty}</p>;
  return (
    <div class="chart" role="img" aria-label={`${label}, now ${format(points.at(-1)?.value ?? 0)}`}>
      <Plot {...props} />
    </div>
  );
}

function Plot(props: Props): View {
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | undefined>(undefined);
  const [pointed, setPointed] = useState<number | null>(null);
  const data = dataOf(props);
  useEffect(() => {
    const element = box.current as HTMLDivElement;
    const made = new uPlot(optionsOf(props, element.clientWidth, setPointed), data, element);
    const watcher = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height: HEIGHT }));
    const recolour = (): void => made.redraw();
    watcher.observe(element);
    dark.addEventListener('change', recolour);
    plot.current = made;
    return () => {
      watcher.disconnect();
      dark.removeEventListener('change', recolour);
      made.destroy();
    };
  }, []);
  useEffect(() => plot.current?.setData(data), [JSON.stringify(data)]);
  const point = props.points[pointed ?? -1];
  return (
    <>
      <div ref={box} />
      {point && point.value !== null && (
        <span class="reading">
          {props.format(point.value)} · {new Date(point.at).toLocaleString()}
        </span>
      )}
    </>
  );
}

function dataOf({ points, limit }: Props): uPlot.AlignedData {
  const highest = Math.max(...points.map(({ value }) => value ?? 0));
  // A limit far above the line would flatten it.
  const shown = limit && limit <= highest * 10 ? limit : null;
  return [
    points.map(({ at }) => Date.parse(at) / 1000),
    points.map(({ value }) => value),
    points.map(({ interval }) => interval?.[1] ?? null),
    points.map(({ interval }) => interval?.[0] ?? null),
    points.map(() => shown),
  ];
}

function optionsOf(
  { format, isShare, hasDots = false }: Props,
  width: number,
  onPoint: (at: number | null) => void,
): uPlot.Options {
  const colour = (name: string) => (): string => getComputedStyle(document.body).getPropertyValue(`--${name}`);
  const axis = {
    stroke: colour('faint'),
    font: '11px Inter, system-ui, sans-serif',
    ticks: { show: false },
    grid: { stroke: colour('line'), width: 1 },
  };
  const unmarked = { points: { show: false } };
  const edge = { ...unmarked, stroke: 'transparent' };
  return {
    width,
    height: HEIGHT,
    padding: [10, 8, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false }, points: { show: false } },
    hooks: { setCursor: [({ cursor }) => onPoint(cursor.idx ?? null)] },
    scales: {
      x: { range: (_, from, to) => (from === to ? [from - 3600, to + 3600] : [from, to]) },
      y: {
        range: (_, least, most) => (isShare ? [Math.max(0, Math.min(least - 0.05, 0.8)), 1] : [0, most * 1.1 || 1]),
      },
    },
    axes: [
      {
        ...axis,
        size: 26,
        space: 90,
        incrs: TICK_SECONDS,
        grid: { show: false },
        values: (_, times, __, ___, step) => times.map((time) => timeLabel(time, step)),
      },
      { ...axis, size: 56, values: (_, values) => values.map(format) },
    ],
    series: [
      {},
      {
        stroke: colour('busy'),
        width: 2,
        fill: isShare ? undefined : colour('wash'),
        points: { show: hasDots, size: 7, fill: colour('busy') },
      },
      edge,
      edge,
      { ...unmarked, stroke: colour('warn'), dash: [5, 4] },
    ],
    bands: [{ series: [2, 3], fill: colour('wash') }],
  };
}

function timeLabel(seconds: number, step: number): string {
  const parts: Intl.DateTimeFormatOptions =
    step >= 86_400
      ? { month: 'short', day: 'numeric' }
      : { timeStyle: step >= 60 ? 'short' : 'medium', hourCycle: 'h23' };
  return new Date(seconds * 1000).toLocaleString(undefined, parts);
}
