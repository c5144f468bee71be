import { refundPath } from "../../core/paths.ts";
import { Card } from "../ui/blocks.tsx";
import { useVisit } from "../visit.ts";

export function receiptFileName(refundId: string): string {
  return `${refundId}.jws`;
}

export function Receipt({ refundId }: { refundId: string }) {
  const { publicUrl } = useVisit().services.settings;
  return (
    <Card
      title="Receipt"
      hint="A signed record of this refund as it stands. To verify it, save it in a clone of Refundgate, or in a project that has the package installed, and run this there. It needs no key, and answers “Valid”."
    >
      <pre>{`npx refundgate verify ${receiptFileName(refundId)} --url ${publicUrl}`}</pre>
      <a class="button" href={`${refundPath(refundId)}/receipt`}>
        Download receipt
      </a>
    </Card>
  );
}
