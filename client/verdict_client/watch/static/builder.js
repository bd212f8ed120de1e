// Sends the builder's form without leaving the page. The server decides everything, and replies with the whole page.

const TYPING_MILLISECONDS = 250;
// These change no control, so the user can go on typing while they are answered.
const KEEPS_CONTROLS = ["check", "try", "review", "freeze"];

const form = document.getElementById("builder");
const byId = (id) => document.getElementById(id);
let latest = 0;
let edits = 0;
let timer;

async function ask(action) {
  const body = new URLSearchParams(new FormData(form));
  body.set("action", action);
  const reply = await fetch(form.getAttribute("action"), { method: "POST", body });
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  if (!page.getElementById("builder")) throw new Error(page.querySelector(".problem h1 + p")?.textContent ?? reply.statusText);
  return page;
}

function showParts(page) {
  for (const part of form.querySelectorAll("[data-part]")) {
    const fresh = page.getElementById(part.id);
    if (fresh && fresh.innerHTML !== part.innerHTML) part.replaceChildren(...fresh.childNodes);
  }
  byId("file").placeholder = page.getElementById("file").placeholder;
}

function showForm(page, action, focused) {
  const { focus, address } = page.querySelector("[data-focus]").dataset;
  const verb = action.split(":")[0];
  page.getElementById("trial").replaceWith(byId("trial"));
  form.replaceChildren(...page.getElementById("builder").childNodes);
  form.inert = false;
  if (address) history.replaceState(null, "", address);
  const first = byId(focus)?.querySelector("input:not([type=hidden]), select");
  const wanted = { add: first, remove: byId(`add:${focus}`), refit: byId(focused), save: byId("freeze") }[verb];
  (wanted ?? byId(focus)?.querySelector(`[id="${verb}:${focus}"]:enabled`) ?? first)?.focus();
}

async function send(action) {
  clearTimeout(timer);
  const [turn, editsBefore, focused] = [++latest, edits, document.activeElement.id];
  const keepsControls = KEEPS_CONTROLS.includes(action);
  const answer = ask(action);
  if (!keepsControls) form.inert = true;
  if (action === "try") byId("trial").ariaBusy = "true";
  try {
    const page = await answer;
    byId("trouble").hidden = true;
    if (action === "try") {
      byId("trial").replaceChildren(...page.getElementById("trial").childNodes);
      byId("trial").classList.toggle("outdated", edits !== editsBefore);
      byId("trial").scrollIntoView({ block: "nearest" });
    }
    if (!keepsControls) showForm(page, action, focused);
    else if (turn === latest) showParts(page);
  } catch (error) {
    byId("trouble").textContent = `The server did not take this. Your edits are still here. ${error.message}`;
    byId("trouble").hidden = false;
  } finally {
    if (!keepsControls) form.inert = false;
    if (action === "try") byId("trial").ariaBusy = "false";
  }
}

function noteEdit() {
  edits += 1;
  byId("trial").classList.add("outdated");
  byId("status").lastElementChild.toggleAttribute("data-unsaved", true);
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const action = event.submitter.value;
  if (/^(add|remove|up|down):/.test(action)) noteEdit();
  // A second press would pay for the same answer again.
  if (action !== "try" || byId("trial").ariaBusy !== "true") send(action);
});

form.addEventListener("input", ({ target }) => {
  noteEdit();
  for (const option of form.querySelectorAll(`option[value="@${target.name}"]`)) option.textContent = target.value;
  clearTimeout(timer);
  if (target.dataset.action) send(target.dataset.action);
  else timer = setTimeout(send, TYPING_MILLISECONDS, "check");
});

addEventListener("beforeunload", (event) => form.querySelector("[data-unsaved]") && event.preventDefault());
