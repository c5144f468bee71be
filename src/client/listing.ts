interface Page {
  data: object[];
  nextCursor?: string;
}

/** Await it for one page, or use `for await` for every item of every page. */
export type Listing<List extends Page> = Promise<List> & AsyncIterable<List["data"][number]>;

export function listing<List extends Page, Filter extends { cursor?: string }>(
  filter: Filter,
  read: (filter: Filter) => Promise<List>,
): Listing<List> {
  const fixed = { ...filter };
  const first = read(fixed);
  // Iteration may begin after the first page has failed. The failure is thrown there, or by `await`.
  first.catch(() => undefined);
  return Object.assign(first, {
    async *[Symbol.asyncIterator](): AsyncGenerator<List["data"][number]> {
      let page: List = await first;
      while (true) {
        for (const item of page.data) yield item as List["data"][number];
        if (!page.nextCursor) return;
        page = await read({ ...fixed, cursor: page.nextCursor });
      }
    },
  });
}
