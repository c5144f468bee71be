/** Links that leave the console. */

import type { Child } from "hono/jsx";
import type { Connection } from "../../core/policy/policy.ts";
import { neutralize } from "../../core/untrusted-text.ts";
import { providerKind } from "../../providers/registry.ts";
import { Untrusted } from "./text.tsx";

function ExternalLink({ href, children }: { href: string; children: Child }) {
  return (
    <a href={href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}

/** Null unless the whole text is an HTTPS address. A user name in one could pass for its host. */
function httpsUrlOf(text: string): URL | null {
  if (!/^https:\/\/[^\s\\]+$/i.test(text) || neutralize(text) !== text || !URL.canParse(text)) return null;
  const url = new URL(text);
  return url.username === "" && url.password === "" ? url : null;
}

/** An agent may have written it, so a link shows the address as the browser will read it, and names the host. */
export function Reference({ text }: { text: string }) {
  const url = httpsUrlOf(text);
  if (!url) {
    return (
      <code>
        <Untrusted text={text} />
      </code>
    );
  }
  return (
    <>
      <ExternalLink href={url.href}>
        <code>{url.href}</code>
      </ExternalLink>
      <small>Opens {url.host}. Whoever requested the refund gave this address.</small>
    </>
  );
}

/** A row for `Facts`. It is empty if the provider has no page to link to. */
export function dashboardRow(connection: Connection, providerPaymentId: string, what: string): [string, Child] {
  const { label, dashboardUrl } = providerKind(connection.provider);
  const href = dashboardUrl?.(connection, providerPaymentId);
  return [`In ${label}`, href && <ExternalLink href={href}>Open {what}</ExternalLink>];
}
