/** Where a page of the console stands in its list. The API's searches give only a next cursor, and pay for no more. */

import type { PageCounts } from "../database/page-queries.ts";
import type { Position } from "../database/paging.ts";
import { cursorOf } from "./fields.ts";

export interface Paging {
  /** Above `MOST_COUNTED`, it means only that there are more. */
  count: number;
  /** The cursor of the page before, unless that is the first. */
  previous: string | undefined;
  next: string | undefined;
}

export const NO_PAGES: Paging = { count: 0, previous: undefined, next: undefined };

export function pagingOf({ count, previous }: PageCounts, next: Position | null): Paging {
  return { count, previous: cursorOf({ next: previous }), next: cursorOf({ next }) };
}
