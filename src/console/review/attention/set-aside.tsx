/** What a replay could not write back into a restored database. */
import { actionWords } from "../../../core/audit-actions.ts";
import { counted } from "../../../core/english.ts";
import { formatMoney } from "../../../core/money/money.ts";
import { refundPath } from "../../../core/paths.ts";
import type { SetAside } from "../../../features/review/queries/set-aside.ts";
import { Card } from "../../ui/blocks.tsx";
import { Time } from "../../ui/text.tsx";

const spaced = (code: string): string => code.replaceAll("_", " ");

function What({ refundId, facts, amountMinor, currency }: SetAside["entries"][number]) {
  if (facts.kind === "write") return <>Part of this change: {facts.action ? actionWords(facts.action) : facts.name}</>;
  const amount = amountMinor !== null && currency !== null ? ` of ${formatMoney(amountMinor, currency)}` : "";
  return (
    <>
      <a href={refundPath(refundId ?? "")}>A refund{amount}</a> became “{spaced(facts.status)}”
    </>
  );
}

export function SetAsideCard({ count, entries }: SetAside) {
  if (count === 0) return null;
  return (
    <Card title={`${counted(count, "change")} set aside after a restore`}>
      <p>
        These were made while the database was damaged, and do not fit the restored one. A refund that was sent is never
        sent again, and ends as its provider says. One that was waiting needs a new approval, and one that had ended is
        canceled. Limits have been counted again. Check each before you resume.
      </p>
      <ul>
        {entries.map((entry) => (
          <li>
            <Time at={entry.at} />: <What {...entry} />
            {entry.facts.actor && `, by ${entry.facts.actor}`}.
          </li>
        ))}
      </ul>
      {count > entries.length && <p>Only the first {entries.length} are listed.</p>}
    </Card>
  );
}
