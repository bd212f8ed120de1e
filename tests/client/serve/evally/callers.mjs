// The callers of test_guard_callers.py, in Node. Prints what a chat and an agent did.
const [url, key, text] = process.argv.slice(2);

async function ask(slug, input) {
  const headers = { Authorization: `Bearer ${key}`, "Content-Type": "application/json" };
  const reply = await fetch(`${url}/api/v1/judges/${slug}/run`, { method: "POST", headers, body: JSON.stringify({ input }) });
  return reply.json();
}

const inbound = await ask("prompt-injection-guard", { message: text });
const outbound = await ask("llm-reply-guard", { prompt: "Where is my parcel?", reply: text });
const call = await ask("tool-call-firewall", { task: "Tidy my notes", tool_call: JSON.stringify({ name: "erase", text }) });
console.log(JSON.stringify([
  inbound.verdict === "block" ? "refused" : "acted",
  { support: "supported", block: "refused" }[outbound.verdict] ?? "acted",
  { deny: "refused", ask: "asked" }[call.verdict] ?? "acted",
]));
