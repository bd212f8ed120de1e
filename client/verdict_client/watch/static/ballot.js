// The inbox's keys. Each stands for a control on the page, which names it in `aria-keyshortcuts` or can be reached with
// Tab, so the pages work without this.

const filter = document.getElementById("filter");
const number = document.getElementById("number");
const offers = [...document.querySelectorAll(".offer")];
const left = () => offers.filter((offer) => !offer.hidden);
const nameOf = (offer) => offer.querySelector("b").textContent;

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.key === "Escape") return event.target.blur();
  // A key that is held down must not rate the questions that follow.
  if (event.repeat && event.key === "Enter" && !event.target.matches("textarea")) return event.preventDefault();
  if (stepNumber(event) || moveAmongOffers(event) || resumeTyping(event)) return;
  if (event.target.matches("textarea, input:not([type=number])")) return;
  if (event.target.matches("input") && !/^[a-z]$/i.test(event.key)) return;
  const controls = [...document.querySelectorAll("[aria-keyshortcuts]")];
  const control = controls.find((each) => each.getAttribute("aria-keyshortcuts") === event.key.toLowerCase());
  if (!control) return;
  event.preventDefault();
  if (event.repeat) return;
  if (control.matches("a, button")) control.click();
  else control.focus();
});

// Where a scale has no step, the browser's is 1, which would cross a scale of 0 to 1 at once.
function stepNumber(event) {
  const sign = { ArrowUp: 1, ArrowDown: -1 }[event.key];
  if (!sign || !number || ![number, document.body].includes(event.target)) return false;
  event.preventDefault();
  number.focus();
  const [low, high] = [Number(number.min), Number(number.max)];
  if (number.value === "") number.value = sign > 0 ? low : high;
  else if (number.step !== "any") number.stepUp(sign);
  else {
    const step = Math.min(1, 10 ** Math.floor(Math.log10((high - low) / 5)));
    number.value = Math.min(high, Math.max(low, Number((number.valueAsNumber + sign * step).toFixed(10))));
  }
  return true;
}

function moveAmongOffers(event) {
  const shown = left();
  const at = shown.indexOf(event.target);
  if (at < 0 && ![filter, document.body].includes(event.target)) return false;
  const last = shown.length - 1;
  const moves = { ArrowDown: at + 1, ArrowUp: at < 0 ? last : at - 1 };
  const to = (at < 0 ? moves : { ...moves, ArrowRight: at + 1, ArrowLeft: at - 1, Home: 0, End: last })[event.key];
  if (to === undefined || !shown.length) return false;
  event.preventDefault();
  (shown[to] ?? filter ?? shown.at(to % shown.length)).focus();
  return true;
}

// What is typed after an arrow goes on in the box, so that its "s" skips nothing and its space gives no answer.
function resumeTyping(event) {
  const isOnOffer = offers.includes(event.target);
  const isText = event.key === "Backspace" || ([...event.key].length === 1 && (event.key !== " " || filter?.value));
  if (filter && isOnOffer && isText) filter.focus();
  else if (number && (isOnOffer || event.target === document.body) && /^[\d.-]$/.test(event.key)) number.focus();
  else return false;
  return true;
}

// The browser's error page would take the comment with it.
document.addEventListener("submit", (event) => {
  if (document.getElementById("live").dataset.state !== "Offline") return;
  event.preventDefault();
  document.getElementById("offline")?.removeAttribute("hidden");
});

// A correction starts with the earlier number, and typing replaces it.
if (number === document.activeElement) number.select();
else number?.addEventListener("focus", () => number.select(), { once: true });

// Letter case, accents, and "_" or "-" for a space make no difference. A minus sign does.
function plain(text) {
  const unaccented = text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "");
  return unaccented.toLowerCase().replace(/(?:[\s_]|(?<=\p{L})-)+/gu, " ").trim();
}

// An answer stays if it has what was typed, or a word that starts with each typed word, in any order.
function narrow() {
  const typed = plain(filter.value);
  for (const offer of offers) {
    const text = plain([...offer.querySelectorAll("b, .quiet")].map((part) => part.textContent).join(" "));
    offer.hidden = !text.includes(typed) && !typed.split(" ").every((word) => ` ${text}`.includes(` ${word}`));
  }
  const shown = left();
  const answer = meant();
  // One stop for Tab, so that the comment is not 77 presses away.
  for (const offer of offers) {
    offer.tabIndex = offer === shown[0] ? 0 : -1;
    offer.classList.toggle("meant", offer === answer);
  }
  answer?.scrollIntoView({ block: "nearest" });
  const count = shown.length === offers.length ? `${offers.length} answers` : `${shown.length} of ${offers.length} answers`;
  document.getElementById("matches").textContent = answer ? `${count}. Enter gives ${nameOf(answer)}` : count;
}

// The answer that Enter gives, if it is plain which one is meant.
function meant() {
  const typed = filter.value.trim();
  const tests = [(name) => name === typed, (name) => plain(name) === plain(typed), () => true];
  const found = tests.map((test) => left().filter((offer) => test(nameOf(offer))));
  return typed ? found.find((each) => each.length === 1)?.[0] : undefined;
}

if (filter) {
  narrow();
  filter.addEventListener("input", narrow);
  filter.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    if (event.repeat) return;
    if (meant()) meant().click();
    else left()[0]?.focus();
  });
}
