/** Checking and paging Stripe's answers. */
import type Stripe from "stripe";
import { SECOND_MS } from "../../core/time/calendar.ts";
import { type ListRange, ProviderProblem } from "../provider.ts";
import { NotFound, problemOf } from "./errors.ts";

export const PAGE_SIZE = 100;

/** The SDK spots a failure only by an `error` member, so a 500 with any other body resolves. */
export function isGenuine(response: Stripe.Response<{ object: string }>, object: string): boolean {
  return response.lastResponse?.statusCode === 200 && response.object === object;
}

function isWhole(response: { object: string; data?: unknown }): boolean {
  return response.object !== "list" || (Array.isArray(response.data) && response.data.every((item) => item?.id));
}

export function unreadable(): ProviderProblem {
  return new ProviderProblem({ code: "unreadable", provider: "Stripe" });
}

export async function read<Result extends { object: string }>(
  object: Result["object"],
  call: Promise<Stripe.Response<Result>>,
): Promise<Result> {
  const response = await call.catch((error: unknown) => {
    throw problemOf(error);
  });
  if (!isGenuine(response, object) || !isWhole(response)) throw unreadable();
  return response;
}

export function nullIfMissing(problem: ProviderProblem): null {
  if (problem instanceof NotFound) return null;
  throw problem;
}

export function pageParameters({
  from,
  to,
  cursor,
  limit = PAGE_SIZE,
}: ListRange): Pick<Stripe.ChargeListParams, "created" | "limit" | "starting_after"> {
  const created = { gte: Math.floor(from / SECOND_MS), lte: Math.ceil(to / SECOND_MS) };
  return { created, limit, starting_after: cursor ?? undefined };
}

export function cursorAfter(page: Stripe.ApiList<{ id: string }>): string | null {
  return page.has_more ? (page.data.at(-1)?.id ?? null) : null;
}
