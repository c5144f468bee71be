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
