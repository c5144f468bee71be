/** The document's JSON Schemas. The names are kept out of Zod's global registry, so that MCP's schemas stay inline. */
import * as z from "zod";
import * as wire from "../platform/operations/wire.ts";
import {
  notificationSchema,
  notifiedRefundSchema,
  refundNotificationSchema,
  testNotificationSchema,
} from "./webhook.ts";

/** Generated clients take their types' names from these, so a rename breaks them. */
const NAMED: Record<string, z.ZodType> = {
  Agent: wire.agentSchema,
  Connection: wire.connectionSchema,
  Customer: wire.customer,
  CustomerErasure: wire.customerErasureSchema,
  CustomerToken: wire.customerTokenSchema,
  FoundOutsideRefund: wire.foundOutsideRefundSchema,
  Limit: wire.limitSchema,
  Mode: wire.mode,
  Notification: notificationSchema,
  NoticedRefund: notifiedRefundSchema,
  OutsideRefund: wire.outsideRefundSchema,
  Payment: wire.paymentSchema,
  PaymentList: wire.paymentListSchema,
  PaymentMethod: wire.paymentMethodSchema,
  PaymentWithRefunds: wire.paymentWithRefundsSchema,
  PresentedAmount: wire.presentedSchema,
  Problem: wire.problemSchema,
  ProviderAnswer: wire.providerAnswerSchema,
  Receipt: wire.receiptSchema,
  Refund: wire.refundSchema,
  RefundEvent: wire.eventSchema,
  RefundList: wire.refundListSchema,
  RefundNotice: refundNotificationSchema,
  RefundStatus: wire.status,
  RefundWithEvents: wire.refundWithEventsSchema,
  RequestedRefund: wire.requestedRefundSchema,
  TestNotice: testNotificationSchema,
  Whoami: wire.whoamiSchema,
  Workspace: wire.workspaceSchema,
};

const uri = (name: string): string => `#/components/schemas/${name}`;

const OPTIONS = {
  // As input, a plain object allows more fields, so a generated client survives a new field in an answer.
  io: "input",
  override({ zodSchema, jsonSchema }) {
    // Without a format, some generators choose 32 bits, which an amount can exceed.
    if (jsonSchema.type === "integer") jsonSchema.format = "int64";
    if (zodSchema === wire.time) jsonSchema.format = "date-time";
  },
} satisfies z.core.ToJSONSchemaParams;

export class Components {
  readonly #names = z.registry<{ id: string }>();

  constructor() {
    for (const [id, schema] of Object.entries(NAMED)) this.#names.add(schema, { id });
  }

  add(id: string, schema: z.ZodType): { $ref: string } {
    this.#names.add(schema, { id });
    return this.refer(schema);
  }

  refer(schema: z.ZodType): { $ref: string } {
    const named = this.#names.get(schema);
    if (!named) throw new Error("A schema of the API has no name in api/schemas.ts.");
    return { $ref: uri(named.id) };
  }

  schemas(): Record<string, object> {
    const { schemas } = z.toJSONSchema(this.#names, { ...OPTIONS, uri });
    return Object.fromEntries(Object.entries(schemas).map(([name, { $schema, $id, ...schema }]) => [name, schema]));
  }
}

export function parametersOf(place: "path" | "query" | "header", fields: z.ZodObject): object[] {
  const { properties = {}, required = [] } = z.toJSONSchema(fields, OPTIONS);
  return Object.entries(properties).map(([name, property]) => {
    const { description, ...schema } = property as z.core.JSONSchema.JSONSchema;
    return { name, in: place, required: required.includes(name), description, schema };
  });
}
