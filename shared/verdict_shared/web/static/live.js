// Keeps a page up to date. It fetches the page again, and swaps each `data-live` region that the server now writes
// differently. Everything else, such as a form in progress, is left alone. A page that has `data-ticks` is fetched only
// when the counter at /ticks has moved, unless it is empty: the page then shows something that moves by itself.

const POLL_MILLISECONDS = "ticks" in document.body.dataset ? 1000 : 2000;
const FOCUSABLE = "a, button, summary, [tabindex]";

const light = document.getElementById("live");
const written = new Map([...document.querySelectorAll("[data-live]")].map((region) => [region.id, region.innerHTML]));
const edited = new Set();
let shown = document.body.dataset.ticks;
let paused = false;

function tell(state) {
  if (light.textContent !== state) light.textContent = light.dataset.state = state;
}

async function read(address) {
  const reply = await fetch(address, { headers: { "Verdict-Live": "true" }, signal: AbortSignal.timeout(30_000) });
  if (reply.status === 429 || reply.status > 500) throw new Error(reply.statusText);
  return reply;
}

// The reader keeps their place: what they opened stays open, and the focus and any sideways scroll stay.
function swap(region, fresh) {
  const focused = region.contains(document.activeElement) && document.activeElement.cloneNode(true);
  const opened = [...region.querySelectorAll("details[id][open]")].map((details) => details.id);
  const scrolled = [...region.querySelectorAll(".scroller")].map((each) => each.scrollLeft);
  written.set(region.id, fresh.innerHTML);
  region.replaceChildren(...fresh.childNodes);
  region.querySelectorAll(".scroller").forEach((each, at) => (each.scrollLeft = scrolled[at] ?? 0));
  for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
  if (!focused) return;
  // A link is the same one if it leads to the same place, although a count in it has changed.
  const controls = [...region.querySelectorAll(FOCUSABLE)];
  const same = controls.find((each) => each.isEqualNode(focused)) ?? controls.find((each) => each.href && each.href === focused.href);
  same?.focus({ preventScroll: true });
}

async function catchUp() {
  const ticks = shown && (await (await read("/ticks")).text());
  if (ticks && ticks === shown) return;
  const reply = await read(location.href);
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  // A link that is swapped between a press and its release is not followed.
  if (paused || document.querySelector("[data-live] :is(a, button, summary):active")) return;
  if (!page.querySelector('script[src*="live.js"]')) {
    if (reply.status === 500) throw new Error(reply.statusText);
    // The session or its rights have ended, or the page's subject is gone. What it showed must not stay on the screen.
    return location.reload();
  }
  for (const [id, before] of written) {
    const fresh = page.querySelector(`#${id}[data-live]`);
    if (fresh && fresh.innerHTML !== before && !edited.has(id)) swap(document.getElementById(id), fresh);
  }
  document.title = page.title;
  shown = page.body.dataset.ticks;
}

document.addEventListener("input", (event) => edited.add(event.target.closest("[data-live]")?.id));

light.hidden = false;
light.addEventListener("click", () => {
  paused = !paused;
  tell(paused ? "Paused" : "Live");
});

for (;;) {
  await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
  if (paused || document.hidden) continue;
  const state = await catchUp().then(() => "Live", () => "Offline");
  if (!paused) tell(state);
}
