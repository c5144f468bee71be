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

const PLOT = { top: 22, height: 120, line: 17 };

interface ColumnsProps {
  label: string;
  bars: { label: string; value: number }[];
  show(value: number): string;
  labelEvery: number;
}

/** Widths are percentages and heights are pixels, so the text stays one size at any width. Values may be negative. */
export function Columns({ label, bars, show, labelEvery }: ColumnsProps) {
  const values = bars.map(({ value }) => value);
  const [least, most] = [Math.min(0, ...values), Math.max(0, ...values)];
  const bottom = PLOT.top + PLOT.height;
  const heightOf = (value: number): number => Math.round((PLOT.height * Math.abs(value)) / (most - least || 1));
  const zero = bottom - heightOf(least);
  const labelsAt = bottom + (least < 0 ? 2 : 1) * PLOT.line;
  const across = (position: number): string => `${((100 * position) / bars.length).toFixed(2)}%`;
  const spoken = bars.filter(({ value }) => value !== 0).map((bar) => `${bar.label}: ${show(bar.value)}`);
  return (
    <svg class="chart" role="img" aria-label={`${label}. ${spoken.join("; ")}`} height={labelsAt + 7}>
      <text y={PLOT.top - 7}>{show(most)}</text>
      {least < 0 && <text y={bottom + PLOT.line - 2}>{show(least)}</text>}
      {[PLOT.top, zero, bottom].map((y) => (
        <line x2="100%" y1={y} y2={y} />
      ))}
      {bars.map((bar, index) => {
        const height = Math.max(2, heightOf(bar.value));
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
              <text x={across(index + 0.5)} y={labelsAt} text-anchor="middle">
                {bar.label}
              </text>
            )}
          </>
        );
      })}
    </svg>
  );
}
