import { refundPath } from "../../core/paths.ts";
import { Card, More } from "../ui/blocks.tsx";
import { useVisit } from "../visit.ts";

export function receiptFileName(refundId: string): string {
  return `${refundId}.jws`;
}

export function Receipt({ refundId }: { refundId: string }) {
  const { publicUrl } = useVisit().services.settings;
  return (
    <Card
      title="Receipt"
      hint="Proof for an auditor of who asked for this refund, who decided it and what happened. The file is signed, so any change to it shows."
    >
      <a class="button" href={`${refundPath(refundId)}/receipt`}>
        Download receipt
      </a>
      <More label="How to check a receipt">
        <p class="hint">
          Save the file in a folder where Refundgate is installed, and run this there. It needs no key, and prints
          “Valid” if the receipt is genuine.
        </p>
        <pre>{`npx refundgate verify ${receiptFileName(refundId)} --url ${publicUrl}`}</pre>
      </More>
    </Card>
  );
}
