// Refuses a file that is too large before it is sent, and renews the preview and the estimate as choices change.
// Without this script the server refuses the file, and each form has a button.

let latest;

function checkSize(input) {
  input.setCustomValidity(input.files[0]?.size > input.dataset.maxBytes ? input.dataset.tooLarge : "");
  input.reportValidity();
}

function hideButtons() {
  for (const each of document.querySelectorAll(".update")) each.hidden = true;
}

async function update(form) {
  latest?.abort();
  const { signal } = (latest = new AbortController());
  const address = `${form.action}?${new URLSearchParams(new FormData(form))}`;
  const ids = form.dataset.updates.split(" ");
  const estimate = document.getElementById("estimate");
  estimate.ariaBusy = "true";
  estimate.querySelector("[formmethod]")?.setAttribute("disabled", "");
  try {
    const reply = await fetch(address, { signal });
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    if (!ids.every((id) => page.getElementById(id))) return location.assign(address);
    const focused = document.activeElement.name;
    // A limit may have been typed while the reply was on its way.
    for (const limit of document.querySelectorAll(".launch input")) page.querySelector(`[name=${limit.name}]`)?.setAttribute("value", limit.value);
    for (const id of ids) document.getElementById(id).replaceWith(page.getElementById(id));
    if (focused && document.activeElement === document.body) document.getElementsByName(focused)[0]?.focus();
    hideButtons();
    history.replaceState(null, "", address);
    document.getElementById("updated").textContent = document.querySelector("#estimate .stats")?.innerText ?? "";
  } catch {
    if (!signal.aborted) location.assign(address);
  }
}

document.addEventListener("change", ({ target }) => {
  if (target.dataset.maxBytes) return checkSize(target);
  if (!target.form?.dataset.updates || target.closest(".launch")) return;
  // Another sheet has its header in a row of its own.
  if (target.name === "sheet" && target.form.elements.header) target.form.elements.header.value = "";
  update(target.form);
});

hideButtons();
