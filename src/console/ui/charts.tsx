/** Charts are plain SVG, coloured by class: the content security policy allows no inline style. */

/** Parts of a whole, side by side. */
export function Meter({ label, total, parts }: { label: string; total: number; parts: number[] }) {
  const whole = Math.max(
    1,
    total,
    parts.reduce((sum, part) => sum + part, 0),
  );
  const percent = (amount: number): string => `${((100 * amount) / whole).toFixed(2)}%`;
  return (
    <svg class="meter" role="img" aria-label={label}>
      {parts.map((part, index) => (
        <rect
          class={`series-${index % 5}`}
          x={percent(parts.slice(0, index).reduce((sum, each) => sum + each, 0))}
          width={percent(part)}
          height="100%"
        />
      ))}
    </svg>
  );
}

/** The stylesheet has this many colours. */
export const SERIES_COUNT = 5;

export function Legend({ items, rest }: { items: string[]; rest: string }) {
  return (
    <ul class="legend">
      {[...items, rest].map((item, index) => (
        <li>
          <svg width="10" height="10" aria-hidden="true">
            <rect class={index < items.length ? `series-${index}` : "series-rest"} width="10" height="10" rx="3" />
          </svg>
          {item}
        </li>
      ))}
    </ul>
  );
}

const PLOT = { top: 10, height: 140, line: 18 };
/** In pixels, and generous for the digits of the axis. */
const CHARACTER_WIDTH = 7.5;
const MOST_STEPS = 4;

/** Round whole numbers at even steps, which include zero and span all the values. */
export function axisTicks(values: number[]): number[] {
  const [least, most] = [Math.min(0, ...values), Math.max(0, ...values)];
  const rough = Math.max(1, (most - least) / MOST_STEPS);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.floor(least / step);
  const steps = Math.max(1, Math.ceil(most / step) - first);
  return Array.from({ length: steps + 1 }, (_, index) => (first + index) * step);
}

interface ColumnsProps {
  label: string;
  bars: { label: string; value: number }[];
  show(value: number): string;
  labelEvery: number;
}

/** Widths are percentages and heights are pixels, so the text stays one size at any width. Values may be negative. */
export function Columns({ label, bars, show, labelEvery }: ColumnsProps) {
  const ticks = axisTicks(bars.map(({ value }) => value));
  const [least, most] = [Math.min(...ticks), Math.max(...ticks)];
  const yOf = (value: number): number => PLOT.top + Math.round((PLOT.height * (most - value)) / (most - least));
  const [zero, bottom] = [yOf(0), yOf(least)];
  const labelsAt = bottom + PLOT.line;
  const axisWidth = Math.ceil(CHARACTER_WIDTH * Math.max(...ticks.map((tick) => show(tick).length)));
  const across = (position: number): string => `${((100 * position) / bars.length).toFixed(2)}%`;
  const spoken = bars.filter(({ value }) => value !== 0).map((bar) => `${bar.label}: ${show(bar.value)}`);
  return (
    <div class="chart" role="img" aria-label={`${label}. ${spoken.join("; ")}`}>
      <svg width={axisWidth} height={labelsAt + 7} aria-hidden="true">
        {ticks.map((tick) => (
          <text x="100%" y={yOf(tick)} text-anchor="end" dominant-baseline="middle">
            {show(tick)}
          </text>
        ))}
      </svg>
      <svg width="100%" height={labelsAt + 7} aria-hidden="true">
        {ticks.map((tick) => (
          <line class={tick === 0 ? "axis" : undefined} x2="100%" y1={yOf(tick)} y2={yOf(tick)} />
        ))}
        {bars.map((bar, index) => {
          const height = Math.max(2, Math.abs(yOf(bar.value) - zero));
          const middle = across(index + 0.5);
          return (
            <>
              {bar.value !== 0 && (
                <rect
                  class={bar.value < 0 ? "series-3" : "series-0"}
                  x={across(index + 0.15)}
                  y={bar.value < 0 ? zero : zero - height}
                  width={across(0.7)}
                  height={height}
                  rx="2"
                >
                  <title>{`${bar.label}: ${show(bar.value)}`}</title>
                </rect>
              )}
              {index % labelEvery === Math.floor(labelEvery / 2) && (
                <>
                  <line class="axis" x1={middle} x2={middle} y1={bottom} y2={bottom + 4} />
                  <text x={middle} y={labelsAt} text-anchor="middle">
                    {bar.label}
                  </text>
                </>
              )}
            </>
          );
        })}
      </svg>
    </div>
  );
}
