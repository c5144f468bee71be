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

const PLOT = { top: 22, height: 120, bottom: 24 };

interface ColumnsProps {
  label: string;
  bars: { label: string; value: number }[];
  show(value: number): string;
  labelEvery: number;
}

/** Widths are percentages and heights are pixels, so the text stays one size at any width. */
export function Columns({ label, bars, show, labelEvery }: ColumnsProps) {
  const most = Math.max(1, ...bars.map(({ value }) => value));
  const base = PLOT.top + PLOT.height;
  const across = (position: number): string => `${((100 * position) / bars.length).toFixed(2)}%`;
  const spoken = bars.filter(({ value }) => value > 0).map((bar) => `${bar.label}: ${show(bar.value)}`);
  return (
    <svg class="chart" role="img" aria-label={`${label}. ${spoken.join("; ")}`} height={base + PLOT.bottom}>
      <text y={PLOT.top - 7}>{show(most)}</text>
      {[PLOT.top, PLOT.top + PLOT.height / 2, base].map((y) => (
        <line x2="100%" y1={y} y2={y} />
      ))}
      {bars.map((bar, index) => {
        const height = bar.value > 0 ? Math.max(2, Math.round((PLOT.height * bar.value) / most)) : 0;
        return (
          <>
            <rect
              class="series-0"
              x={across(index + 0.15)}
              y={base - height}
              width={across(0.7)}
              height={height}
              rx="2"
            >
              <title>{`${bar.label}: ${show(bar.value)}`}</title>
            </rect>
            {(bars.length - 1 - index) % labelEvery === 0 && (
              <text x={across(index + 0.5)} y={base + 17} text-anchor="middle">
                {bar.label}
              </text>
            )}
          </>
        );
      })}
    </svg>
  );
}
