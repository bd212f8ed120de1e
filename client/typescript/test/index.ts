// Runs every test in one process, which is quicker, and in which no two can be handed the same tenant.

import { readdirSync } from "node:fs";
import { describe } from "node:test";

for (const file of readdirSync(new URL(".", import.meta.url)).filter((name) => name.endsWith(".test.js"))) {
  await describe(file, async () => void (await import(`./${file}`)));
}
