import { type Shortage, shortageWords } from "../../../core/storage.ts";
import { Badge, Row } from "../../ui/blocks.tsx";

export function storageRows(shortage: Shortage | null) {
  if (!shortage) return [];
  const note = <Badge tone="warn">Imports waiting</Badge>;
  return [<Row title="Storage is running low" detail={shortageWords(shortage)} note={note} />];
}
