/** What needs attention and belongs to no one refund. */
import { connectionProblemWords } from "../../../core/connection-problem.ts";
import { counted } from "../../../core/english.ts";
import { shortageWords } from "../../../core/storage.ts";
import { connectionTroubles } from "../../../features/review/connection-trouble.ts";
import type { WorkspaceTroubles } from "../../../features/review/operations/attention.ts";
import { Badge, Row } from "../../ui/blocks.tsx";
import type { Visit } from "../../visit.ts";

export function workspaceRows({ actor, base }: Pick<Visit, "actor" | "base">, troubles: WorkspaceTroubles) {
  const { shortage, setAsideCount, failingChannels } = troubles;
  const setAside = setAsideCount > 0 && (
    <Row
      href={`${base}/resume`}
      title="Work was set aside after a restore"
      detail={`${counted(setAsideCount, "change")} could not be written back. An owner must look before sending resumes.`}
      note={<Badge tone="bad">Paused</Badge>}
    />
  );
  const storage = shortage && (
    <Row
      title="Storage is running low"
      detail={shortageWords(shortage)}
      note={<Badge tone="warn">Imports waiting</Badge>}
    />
  );
  const connections = connectionTroubles(actor.connections).map(({ connection, problem, stillSends }) => (
    <Row
      href={`${base}/connections/${connection.id}`}
      title={connection.name}
      detail={`${connectionProblemWords(problem)}${stillSends ? " Refunds are still sent." : ""}`}
      note={stillSends ? <Badge tone="warn">Permissions to add</Badge> : <Badge tone="bad">Not working</Badge>}
    />
  ));
  const channels = failingChannels.map(({ name, problem }) => (
    <Row
      href={`${base}/notices`}
      title={name}
      detail={`Notifications are not arriving. ${problem}`}
      note={<Badge tone="bad">Channel failing</Badge>}
    />
  ));
  return {
    Restore: setAside ? [setAside] : [],
    Storage: storage ? [storage] : [],
    Connections: connections,
    Channels: channels,
  };
}
