/** The tools as a client lists them, in the part of JSON Schema that every documented client takes. */
import type { Tool as ListedTool } from "@modelcontextprotocol/server";
import * as z from "zod";
import type { Tool } from "./tools.ts";

type JsonSchema = z.core.JSONSchema.JSONSchema;

/** As input, a plain object allows more fields, so a client with a cached list survives a new field in an answer. */
function jsonSchemaOf(schema: z.ZodObject): JsonSchema {
  const { $schema: _dialect, ...flat } = z.toJSONSchema(schema, { io: "input" });
  return flat;
}

/**
 * In a strict mode a model fills every property, and null is how it leaves one out. Cursor and Gemini refuse a list of
 * types, so null is offered through `anyOf`.
 */
function asOptional(schema: JsonSchema): JsonSchema {
  // n8n turns an `anyOf` of bare types back into a list. A flag needs no null, since false leaves it out.
  if (schema.type === "boolean") return schema;
  // Inside `anyOf` Cursor knows no integers, and Gemini knows no `multipleOf`, so only the server refuses a fraction.
  const given: JsonSchema = schema.type === "integer" ? { ...schema, type: "number" } : schema;
  return { anyOf: [given, { type: "null" }] };
}

function inputSchemaOf(tool: Tool): JsonSchema {
  const schema = jsonSchemaOf(tool.input);
  const properties = Object.entries(schema.properties ?? {}).map(([name, property]) => {
    const { description: _forPeople, ...rules } = property as JsonSchema;
    const description = tool.inputDescriptions[name];
    if (schema.required?.includes(name)) return [name, { description, ...rules }];
    // Blank text counts as absent, and so may a zero.
    const { minLength: _blank, ...optional } = rules;
    if (name === "amountMinor" && tool.needsNoAmount) optional.minimum = 0;
    return [name, { description, ...asOptional(optional) }];
  });
  return { ...schema, properties: Object.fromEntries(properties) };
}

export function listed(tool: Tool, forCustomer: boolean): ListedTool {
  const { name, title, readOnly } = tool;
  return {
    name,
    title,
    description: (forCustomer && tool.customerDescription) || tool.description,
    inputSchema: inputSchemaOf(tool) as ListedTool["inputSchema"],
    outputSchema: jsonSchemaOf(tool.output) as ListedTool["outputSchema"],
    annotations: { readOnlyHint: readOnly, destructiveHint: !readOnly, idempotentHint: true, openWorldHint: false },
  };
}
