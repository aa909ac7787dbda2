import { useLayoutEffect, useRef, useState, type PointerEvent, type ReactNode } from 'react';
import type { Figures, Traffic } from '#contracts';
import { unitMs } from '#kernel';
import { clock, count, day, duration, formatTime } from '../i18n/format.js';
import { t, type Phrase } from '../i18n/index.js';

type Field = keyof Figures['statuses'] | 'p50Ms' | 'p95Ms';
type Measure = readonly [field: Field, name: Phrase, colour: string];

const others: Measure[] = [
  ['refused', 'Refused', 'warn'],
  ['failed', 'Failed', 'bad'],
  ['unknown', 'Unknown', 'accent'],
  ['cancelled', 'Cancelled', 'plain'],
];

const kinds = {
  calls: [['succeeded', 'Succeeded', 'calm'], ...others],
  failures: others,
  latency: [
    ['p50Ms', 'Median', 'calm'],
    ['p95Ms', '95th percentile', 'accent'],
  ],
} satisfies Record<string, Measure[]>;

/** By status, so that a word means here what it does in the list of calls. */
const fieldsOf = ({ statuses, p50Ms, p95Ms }: Figures): Record<Field, number | null> => ({
  ...statuses,
  p50Ms,
  p95Ms,
});

const stepMs = { minute: unitMs.m, hour: unitMs.h, day: unitMs.d };
const [left, top, bottom] = [52, 8, 22];

/** The least of 2, 4, 6, 8 and 10 times a power of ten that holds the value, so that half of it is round too. */
function ceiling(value: number): number {
  const power = 10 ** Math.floor(Math.log10(Math.max(1, value)));
  return 2 * power * Math.max(1, Math.ceil(value / power / 2));
}

interface ChartProps {
  readonly title: string;
  readonly traffic: Traffic;
  readonly kind: keyof typeof kinds;
  readonly height?: number;
  /** With the period that was dragged over, or the interval that was clicked. */
  readonly onZoom: (from: string, to: string) => void;
}

export function Chart({ title, traffic, kind, height = 150, onZoom }: ChartProps): ReactNode {
  const frame = useRef<HTMLElement>(null);
  const [width, setWidth] = useState(0);
  const [at, setAt] = useState<number>();
  const [dragged, setDragged] = useState<number>();
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(entry?.contentRect.width ?? 0));
    if (frame.current) observer.observe(frame.current);
    return () => observer.disconnect();
  }, []);

  const [totals, isLines] = [fieldsOf(traffic), kind === 'latency'];
  const measures = kinds[kind].filter(
    ([field]) => totals[field] || (field !== 'unknown' && field !== 'cancelled'),
  );
  const [start, step] = [Date.parse(traffic.from), stepMs[traffic.interval]];
  const slots = Math.max(1, Math.round((Date.parse(traffic.to) - start) / step));
  const points = traffic.series.map((point) => ({
    ...fieldsOf(point),
    slot: Math.round((Date.parse(point.at) - start) / step),
  }));
  const valuesOf = (point: typeof totals): number[] => measures.map(([field]) => point[field] ?? 0);
  const sum = (values: number[]): number => values.reduce((a, b) => a + b, 0);
  const most = ceiling(
    Math.max(0, ...points.map((point) => (isLines ? Math.max(...valuesOf(point)) : sum(valuesOf(point))))),
  );
  const slotWidth = Math.max(0, width - left) / slots;
  const x = (slot: number): number => left + slot * slotWidth;
  const y = (value: number): number => top + (height - top - bottom) * (1 - value / most);
  const show = (value: number | null | undefined): string => (isLines ? duration(value) : count(value ?? 0));
  const timeAt = (slot: number, whole = false): string =>
    formatTime(
      start + slot * step,
      traffic.interval === 'day' ? day : whole || slots * step > 2 * unitMs.d ? { ...day, ...clock } : clock,
    );
  const slotOf = ({ clientX, currentTarget }: PointerEvent): number =>
    Math.min(
      slots - 1,
      Math.max(0, Math.floor((clientX - currentTarget.getBoundingClientRect().left - left) / slotWidth)),
    );
  const [first, last] = [Math.min(at ?? 0, dragged ?? at ?? 0), Math.max(at ?? 0, dragged ?? 0)];
  const shown = at === undefined ? totals : points.find(({ slot }) => slot === at);
  const tickEvery = Math.ceil(110 / Math.max(slotWidth, 0.01));

  return (
    <figure ref={frame} className="chart">
      <figcaption className="row spread">
        <strong>{at === undefined ? title : timeAt(at, true)}</strong>
        <span className="row">
          {measures.map(([field, name, colour]) => (
            <span key={field} className="legend">
              <i className={colour} />
              {t(name)} <b>{show(shown?.[field])}</b>
            </span>
          ))}
        </span>
      </figcaption>
      <svg
        role="img"
        aria-label={title}
        height={height}
        onPointerMove={(event) => setAt(slotOf(event))}
        onPointerDown={(event) => {
          event.currentTarget.setPointerCapture(event.pointerId);
          setAt(slotOf(event));
          setDragged(slotOf(event));
        }}
        onPointerUp={() => {
          if (dragged !== undefined)
            onZoom(
              new Date(start + first * step).toISOString(),
              new Date(start + (last + 1) * step).toISOString(),
            );
          setDragged(undefined);
          setAt(undefined);
        }}
        onPointerLeave={() => setAt(undefined)}
      >
        {[0, most / 2, most].map((value) => (
          <g key={value}>
            <line x1={left} x2={width} y1={y(value)} y2={y(value)} />
            <text x={left - 8} y={y(value) + 4} textAnchor="end">
              {show(value)}
            </text>
          </g>
        ))}
        {Array.from({ length: Math.ceil(slots / tickEvery) }, (_, tick) => tick * tickEvery)
          .filter((slot) => x(slot) < width - 60)
          .map((slot) => (
            <text key={slot} x={x(slot)} y={height - 5}>
              {timeAt(slot)}
            </text>
          ))}
        {at !== undefined && (
          <rect
            className="brush"
            x={x(first)}
            width={(last - first + 1) * slotWidth}
            y={top}
            height={y(0) - top}
          />
        )}
        {measures.map(([field, , colour], level) => {
          const drawn = points.filter((point) => (isLines ? point[field] !== null : point[field]));
          // A line breaks where no call ran. A lone point shows as a dot.
          const line = drawn.map(
            (point, index) =>
              `${drawn[index - 1]?.slot === point.slot - 1 ? 'L' : 'M'}${x(point.slot + 0.5)} ${y(point[field] ?? 0)}h0`,
          );
          const bars = drawn.map((point) => {
            const below = sum(valuesOf(point).slice(0, level));
            return `M${x(point.slot + 0.1)} ${y(below)}V${Math.min(y(below) - 1, y(below + (point[field] ?? 0)))}h${0.8 * slotWidth}V${y(below)}z`;
          });
          return (
            <path
              key={field}
              className={`${isLines ? 'line' : 'bars'} ${colour}`}
              d={(isLines ? line : bars).join('')}
            />
          );
        })}
      </svg>
    </figure>
  );
}
