/** What a replay could not write back into a restored database. */
import { actionWords } from "../../../core/audit-actions.ts";
import { counted } from "../../../core/english.ts";
import { formatMoney } from "../../../core/money/money.ts";
import { refundPath } from "../../../core/paths.ts";
import type { SetAside } from "../../../features/review/queries/set-aside.ts";
import { Card } from "../../ui/blocks.tsx";
import { STATUS_LOOKS, Time } from "../../ui/text.tsx";

function What({ refundId, facts, amountMinor, currency }: SetAside["entries"][number]) {
  if (facts.kind === "write") return <>Part of this change: {facts.action ? actionWords(facts.action) : facts.name}</>;
  const amount = amountMinor !== null && currency !== null ? ` of ${formatMoney(amountMinor, currency)}` : "";
  return (
    <>
      <a href={refundPath(refundId ?? "")}>A refund{amount}</a> was marked “{STATUS_LOOKS[facts.status].label}”
    </>
  );
}

export function SetAsideCard({ count, entries }: SetAside) {
  if (count === 0) return null;
  return (
    <Card title={`${counted(count, "change")} set aside after a restore`}>
      <p>
        These changes were made while the database was damaged, and could not be applied to the restored one. Check each
        before you resume, and make again any change of settings that you still want.
      </p>
      <ul>
        {entries.map((entry) => (
          <li>
            <Time at={entry.at} />: <What {...entry} />
            {entry.facts.actor && `, by ${entry.facts.actor}`}.
          </li>
        ))}
      </ul>
      <p class="hint">
        A refund that was sent is never sent again, and its provider decides how it ends. One that was waiting needs a
        new approval, and one that had ended is canceled. Limits have been counted again.
      </p>
      {count > entries.length && <p>Only the first {entries.length} are listed.</p>}
    </Card>
  );
}
