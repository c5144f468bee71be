/** The fields of Gemini's Schema. It is reported to refuse a whole list of tools over any other, or a list of types. */
const KEYWORDS = new Set([
  ...["type", "format", "title", "description", "nullable", "enum", "items", "properties", "required", "anyOf"],
  ...["pattern", "default", "example", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"],
  ...["minProperties", "maxProperties"],
]);

/** Each fault, with its path. */
export function refusedByGemini(schema, path: string): string[] {
  const unknown = Object.keys(schema).filter((keyword) => !KEYWORDS.has(keyword));
  const parts = Object.entries({ ...schema.properties, ...schema.anyOf, ...(schema.items && { items: schema.items }) });
  return [
    ...unknown.map((keyword) => `${path} has ${keyword}`),
    ...(Array.isArray(schema.type) ? [`${path} has a list of types`] : []),
    ...(schema.enum && schema.type !== "string" ? [`${path} has an enum that is not of strings`] : []),
    ...parts.flatMap(([name, part]) => refusedByGemini(part, `${path}.${name}`)),
  ];
}
