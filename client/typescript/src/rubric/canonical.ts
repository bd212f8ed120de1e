/** RFC 8785, the one spelling of a JSON value that a version id is the hash of. */

// Well past the 32 levels that a rubric may have, and well short of the stack.
const MAX_DEPTH = 200;

/**
 * The RFC defines numbers and strings as `JSON.stringify` writes them, and the order of keys as `sort` leaves them.
 * Members are written straight out, since a sorted object would put integer-like keys first and lose `__proto__`.
 *
 * @throws RangeError for a parsed value that has no such spelling.
 */
export function canonicalJson(value: unknown, depth = 0): string {
  if (depth > MAX_DEPTH) throw new RangeError("it is nested too deeply");
  // 1e999 parses as Infinity, which would be written, and so hashed, as null.
  if (typeof value === "number" && !Number.isFinite(value)) throw new RangeError("a number is out of range");
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map((item) => canonicalJson(item, depth + 1)).join(",")}]`;
  const members = Object.entries(value)
    .sort(([one], [other]) => (one < other ? -1 : 1))
    .map(([key, item]) => `${JSON.stringify(key)}:${canonicalJson(item, depth + 1)}`);
  return `{${members.join(",")}}`;
}
