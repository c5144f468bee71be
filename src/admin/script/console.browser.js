// The console's one script. It only adds comfort: every page works without it.
//
// What was typed, unfolded and scrolled to is carried to the tab's next console page, and no further.
const CARRIED = "refundgate.carried";
const page = document.body.dataset;
const all = (selector) => [...document.querySelectorAll(selector)];

/** The form that is leaving this page, if any. */
let submitted;

/** Elements by name. A name that two share is left out, so that nothing lands on the wrong one. */
function named(selector, nameOf) {
  const found = new Map();
  for (const element of all(selector)) {
    const name = nameOf(element);
    found.set(name, found.has(name) ? null : element);
  }
  return new Map([...found].filter(([, element]) => element));
}

const actionOf = (form) => form?.getAttribute("action") ?? "";
const isChoice = (field) => field.type === "radio" || field.type === "checkbox";
const entryOf = (field) => (isChoice(field) ? field.checked : field.value);

// A form's action names its refund, so a draft fits no other. A key may be pasted in place of a secret's name.
const fields = named(
  "form[method=post] :is(textarea, select, input):not([type=hidden], [name$=secretName i])",
  (field) => [actionOf(field.form), field.name, isChoice(field) ? field.value : ""].join(" "),
);
const folds = named("details", (fold) =>
  [fold.querySelector("summary")?.textContent, actionOf(fold.querySelector("form"))].join(" "),
);
const controls = named("a, button, summary, textarea, select, input:not([type=hidden])", (control) =>
  [control.tagName, actionOf(control.form), control.name || control.textContent].join(" "),
);
const asServed = new Map([...fields.values()].map((field) => [field, entryOf(field)]));

function drafts() {
  const isDraft = (field) => entryOf(field) !== asServed.get(field) || field.form.matches("[data-refused]");
  return [...fields]
    .filter(([, field]) => isDraft(field))
    .map(([name, field]) => ({ name, entry: entryOf(field), wasSent: field.form === submitted }));
}

function place() {
  // After a decision or a saved form, the news is at the top.
  if (submitted && (!submitted.matches(".inline") || submitted.closest(".confirm"))) return undefined;
  const [focus, control] = [...controls].find(([, each]) => each === document.activeElement) ?? [];
  return { scrollY, focus, top: control?.getBoundingClientRect().top };
}

function carry() {
  const open = [...folds].filter(([, fold]) => fold.open && !fold.contains(submitted ?? null)).map(([name]) => name);
  const carried = { person: page.person, path: location.pathname, drafts: drafts(), open, place: place() };
  sessionStorage.setItem(CARRIED, JSON.stringify(carried));
}

function restoreDraft({ name, entry, wasSent }) {
  const field = fields.get(name);
  // What was sent has arrived, unless a sign-in came between.
  if (!field || (wasSent && !page.fromOutside)) return;
  field[isChoice(field) ? "checked" : "value"] = entry;
  for (const fold of all("details")) if (fold.contains(field)) fold.open = true;
}

function restorePlace({ scrollY, focus, top }) {
  const control = controls.get(focus);
  control?.focus({ preventScroll: true });
  if (scrollY === 0) return;
  document.body.classList.add("kept-place");
  // A banner may have come or gone above, so the control that was in use is the better mark.
  if (control) scrollBy(0, control.getBoundingClientRect().top - top);
  else scrollTo(0, scrollY);
}

function restore() {
  const carried = JSON.parse(sessionStorage.getItem(CARRIED));
  sessionStorage.removeItem(CARRIED);
  if (!carried || carried.person !== page.person) return;
  carried.drafts.forEach(restoreDraft);
  if (carried.path !== location.pathname) return;
  for (const name of carried.open) folds.get(name)?.setAttribute("open", "");
  if (carried.place && !page.answers) restorePlace(carried.place);
}

/** Loads the page again, but never under someone's hands. */
function follow() {
  const isInUse = submitted || document.activeElement.matches("textarea, select, input") || all(".confirm[open]")[0];
  if (isInUse) setTimeout(follow, 1000);
  else location.replace(page.followUrl);
}

/** A Refresh header would not wait for the answer to an open question. Stopping the page cancels it. */
function holdForQuestion() {
  if (!page.followUrl || submitted || document.readyState !== "complete" || !all(".confirm[open]")[0]) return;
  stop();
  setTimeout(follow, 1000);
}

function closeQuestion(inside) {
  const question = inside.closest(".confirm[open]");
  question?.removeAttribute("open");
  question?.querySelector("summary").focus();
}

addEventListener("keydown", ({ key, target }) => key === "Escape" && closeQuestion(target));
addEventListener("click", ({ target }) => target.matches(".confirm-no") && closeQuestion(target));
addEventListener("submit", ({ target }) => {
  if (!target.matches("[method=post]")) return;
  submitted = target;
  // On the way to a sign-in on another site, a busy browser may end this page before "pagehide".
  carry();
});
addEventListener("toggle", holdForQuestion, { capture: true });
addEventListener("load", () => setTimeout(holdForQuestion));
addEventListener("pagehide", carry);
addEventListener("pageshow", () => {
  submitted = undefined;
});

// The answer to a form takes the address of the form's page, so that a reload sends nothing again.
if (page.answers) history.replaceState(null, "", page.answers);
// A page with a field to type into gets no Refresh header.
if (page.followSeconds) setTimeout(follow, page.followSeconds * 1000);
restore();
