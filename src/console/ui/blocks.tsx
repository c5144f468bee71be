import { type Child, Fragment } from "hono/jsx";
import type { Role } from "../../core/policy/policy.ts";
import { useVisit } from "../visit.ts";
import { useMayUse } from "./who-may.tsx";

export type Tone = "good" | "warn" | "bad" | "info" | "plain";

export function Banner({ tone, children }: { tone: Tone; children: Child }) {
  return (
    <div class={`banner ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      {children}
    </div>
  );
}

export function Badge({ tone, children }: { tone: Tone; children: Child }) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Card({ title, hint, children }: { title?: string; hint?: Child; children: Child }) {
  return (
    <section class="card">
      {title && <h2>{title}</h2>}
      {hint && <p class="hint">{hint}</p>}
      {children}
    </section>
  );
}

export function Empty({ title, children }: { title: string; children?: Child }) {
  return (
    <div class="empty">
      <p>
        <strong>{title}</strong>
      </p>
      {children && <p>{children}</p>}
    </div>
  );
}

/** Rows with no value are left out. */
export function Facts({ rows }: { rows: [label: string, value: Child][] }) {
  return (
    <dl class="facts">
      {rows
        .filter(([, value]) => value)
        .map(([label, value]) => (
          <div>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

/** An item of a list, in two lines that each have a left and a right side. */
export function Row({
  href,
  title,
  detail,
  aside,
  note,
}: {
  href?: string;
  title: Child;
  detail?: Child;
  aside?: Child;
  note?: Child;
}) {
  const content = (
    <>
      <div>
        <div class="row-title">{title}</div>
        <div class="row-aside">{aside}</div>
      </div>
      <div>
        <div class="row-detail">{detail}</div>
        <div class="row-note">{note}</div>
      </div>
    </>
  );
  return (
    <li>
      {href ? (
        <a class="row" href={href}>
          {content}
        </a>
      ) : (
        <div class="row">{content}</div>
      )}
    </li>
  );
}

export function Rows({ children }: { children: Child }) {
  return <ul class="rows">{children}</ul>;
}

export function Pills({
  label,
  links,
}: {
  label: string;
  links: { label: string; href: string; isCurrent: boolean }[];
}) {
  return (
    <nav class="pills" aria-label={label}>
      {links.map((link) => (
        <a href={link.href} aria-current={link.isCurrent ? "page" : undefined}>
          {link.label}
        </a>
      ))}
    </nav>
  );
}

/** Folds a form away, unless it was just refused. Of those in one `group`, one is open at a time. */
export function More({
  label,
  action,
  group,
  children,
}: {
  label: string;
  action?: string;
  group?: string;
  children: Child;
}) {
  return (
    <details name={group} open={action !== undefined && useVisit().rejected?.action === action}>
      <summary>{label}</summary>
      {children}
    </details>
  );
}

/** `label` names what is hidden, for those who are told who may use it. */
export function ForRole({ least, label, children }: { least: Role; label?: string; children: Child }) {
  return useMayUse(least, label) ? <Fragment>{children}</Fragment> : null;
}
