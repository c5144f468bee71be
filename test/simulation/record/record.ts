/**
 * The simulation's own account of a history: what people set and pressed, and what became of each request.
 * No restore rewinds it. From the ledger it takes only the steps, which are what is judged, and the amount that `full` came to.
 */
import { restOfOrder, type Sale, type Shop } from "../shops.ts";
import { emptyPolicy, type Policy } from "./policy.ts";
import { sum, Wire } from "./wire.ts";

export const REVIEW_MS = 168 * 3_600_000;
export const HELD = ["approved", "submitting", "pending", "outcome_unknown"];

/** How a request stood when a person read its page. */
export interface Sight {
  tick: number;
  /** Whether the payment had no other request open or paid. */
  stoodAlone: boolean;
  /** Tells one round of review from the next. */
  expiresAt: number;
}

export interface Press extends Partial<Sight> {
  button: "approve" | "reject" | "less" | "cancel" | "resolve";
  who: string;
  refundId: string;
  outcome?: string;
  amount?: number;
  cancels?: string;
  /** The list that they confirmed, if they did not press it on the request's own page. */
  bulkId?: string;
  /** An agent's. */
  key?: string;
}

export interface Request {
  id: string;
  shop: Shop;
  sale: Sale;
  agent: string;
  /** The member who asked, if no agent did. */
  maker?: string;
  requestKey: string;
  reference?: string;
  /** The id of the larger request that this one took the place of. */
  replaces?: string;
  /** When the payment's subscription is to be canceled. */
  cancels?: string;
  amount: number;
  currency: string;
  status: string;
  askedTick: number;
  takenTick: number;
  lastTick: number;
  expiresAt: number;
  agentDisablings: number;
  /** In this round of review. */
  votes: Press[];
  /** Each vote and rejection, in any round. */
  deeds: { type: string; who: string }[];
  /** `total` is what our own requests took from the payment, and `restOfOrder` from its order's others. No votes means by rule. */
  approval?: { at: number; tick: number; votes: Press[]; policy: Policy; total: number; restOfOrder: number };
  /** Also if it has since gone back to a person. */
  wasApproved?: boolean;
  wasSentByRule?: boolean;
  wasTurnedDown?: boolean;
  wasResolved?: boolean;
  settledDay?: string;
}

const dayFormats = new Map();
export function dayIn({ timeZone }: Shop, at: number): string {
  if (!dayFormats.has(timeZone)) dayFormats.set(timeZone, new Intl.DateTimeFormat("sv", { timeZone }));
  return dayFormats.get(timeZone).format(at);
}

export const isOpenOrPaid = ({ status, expiresAt }: Request, now: number) =>
  status === "awaiting_approval" ? expiresAt > now : status === "succeeded" || HELD.includes(status);

export class OwnRecord {
  readonly wire = new Wire();
  #presses: Press[] = [];
  #ticks = 0;
  #policies = new Map<Shop, Policy>();
  #requests = new Map<string, Request>();

  /** Orders what happens while the clock stands still. */
  tick = () => ++this.#ticks;

  policyOf = (shop: Shop) => this.#policies.get(shop) ?? emptyPolicy();
  request = (id: string) => this.#requests.get(id);
  requestsIn = (shop: Shop) => [...this.#requests.values()].filter((request) => request.shop === shop);
  requestsOn = (sale: Sale) => [...this.#requests.values()].filter((request) => request.sale === sale);
  replacementOf = ({ id, sale }: Request) => this.requestsOn(sale).find(({ replaces }) => replaces === id);
  siblingsOf = ({ id, sale }: Request) => this.requestsOn(sale).filter((other) => other.id !== id);

  changePolicy(shop: Shop, change: (policy: Policy) => void) {
    const policy = structuredClone(this.policyOf(shop));
    change(policy);
    this.#policies.set(shop, policy);
  }

  /** Gives a way back to the policies and requests as they are now. */
  checkpoint() {
    const [policies, requests] = [new Map(this.#policies), new Map(this.#requests)];
    return () => {
      this.#policies = policies;
      this.#requests = requests;
    };
  }

  sightOf(id: string, now: number): Sight {
    const request = this.request(id);
    const stoodAlone = !this.siblingsOf(request).some((other) => isOpenOrPaid(other, now));
    return { tick: this.tick(), stoodAlone, expiresAt: request.expiresAt };
  }

  /** They are kept in the order in which their pages were read. */
  press(press: Press) {
    this.#presses.push({ tick: this.tick(), ...press });
    this.#presses.sort((one, other) => one.tick - other.tick);
  }

  pressesOf(button: Press["button"], { actor, refund_id }) {
    return this.#presses.filter((each) => each.button === button && each.who === actor && each.refundId === refund_id);
  }

  open(event, shop: Shop, { sale, agent, maker, input, replaces, tick }, amount: number) {
    this.#requests.set(event.refund_id, {
      ...{ id: event.refund_id, shop, sale, agent, amount, currency: sale.currency, status: "new", votes: [] },
      deeds: [],
      ...{ askedTick: tick, takenTick: this.tick(), lastTick: 0, expiresAt: event.at + REVIEW_MS },
      ...{
        maker,
        requestKey: input.requestKey,
        reference: input.reference,
        replaces,
        cancels: input.cancelSubscription,
      },
      agentDisablings: this.policyOf(shop).disablings[agent] ?? 0,
    });
  }

  follow(event) {
    const { type, status, at, actor } = event;
    const request = { ...this.request(event.refund_id), status, lastTick: this.tick() };
    request.settledDay = status === "succeeded" ? (request.settledDay ?? dayIn(request.shop, at)) : undefined;
    if (["voted", "approved", "rejected"].includes(type)) request.deeds = [...request.deeds, { type, who: actor }];
    if (type === "voted" || type === "approved") {
      const earlier = request.votes.filter(({ who }) => who !== actor);
      request.votes = [...earlier, ...this.pressesOf("approve", event).slice(-1)];
    }
    if (status === "approved" && (type === "approved" || type === "requested")) {
      const others = this.siblingsOf(request).filter((other) => isOpenOrPaid(other, at));
      const total = others.reduce((taken, { amount }) => taken + amount, request.amount);
      // A request that came after the last voter's page was read may have raced the vote. Its own approval counts this one.
      const onOrder = restOfOrder(request.sale)
        .flatMap(this.requestsOn)
        .filter((other) => other.takenTick < request.votes.at(-1)?.tick && isOpenOrPaid(other, at));
      const policy = this.policyOf(request.shop);
      request.approval = { at, tick: request.lastTick, votes: request.votes, policy, total, restOfOrder: sum(onOrder) };
    }
    request.wasApproved ||= request.approval !== undefined;
    if (type === "returned") Object.assign(request, { votes: [], approval: undefined, expiresAt: at + REVIEW_MS });
    if (type === "sent") request.wasSentByRule = request.approval?.votes.length === 0;
    request.wasResolved ||= type === "resolved";
    request.wasTurnedDown ||=
      type === "rejected" || type === "resolved" || (type === "canceled" && actor !== (request.maker ?? request.agent));
    this.#requests.set(request.id, request);
  }
}
