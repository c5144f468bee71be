// The console's one script. Every page works without it, except for signing with a passkey.
//
// What was typed, unfolded and scrolled to is carried to the tab's next console page, and no further.
const CARRIED = "refundgate.carried";
const LAST_PRESSED = "refundgate.pressed";
const SELECTED = "refundgate.selected";
const PRESSED_BY_SPACE = "button, summary, [type=checkbox], [type=radio]";
const page = document.body.dataset;
const all = (selector) => [...document.querySelectorAll(selector)];

/** Someone who must first add a passkey finds what they had typed when they come back. */
const isDetour = location.pathname.startsWith("/admin/passkeys");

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
const isChoice = (input) => input.type === "radio" || input.type === "checkbox";

/** A field's value as a list, so that a text box and a group of checkboxes compare alike. */
const listOf = (entry) => [entry ?? []].flat().filter(Boolean).sort();
const isSame = (one, other) => JSON.stringify(listOf(one)) === JSON.stringify(listOf(other));
const entryOf = ({ inputs }) => inputs.filter((input) => !isChoice(input) || input.checked).map(({ value }) => value);

/** `stored` is what the server holds. It differs from what was served if the form has been refused. */
function fieldsOf(form) {
  const values = JSON.parse(form.elements.shown?.value ?? "{}");
  const visible = [...form.querySelectorAll("textarea, select, input:not([type=hidden])")];
  return [...new Set(visible.map(({ name }) => name))].map((name) => {
    const inputs = visible.filter((input) => input.name === name);
    const [first] = inputs;
    // A list with no stored value shows its first option.
    const stored = listOf(values[name]).length === 0 && first.options ? first.options[0]?.value : values[name];
    // A form's action names its refund, and its hidden "email" its member, so a draft fits no other.
    const key = [actionOf(form), form.querySelector("[type=hidden][name=email]")?.value, name].join(" ");
    return { key, name, form, inputs, stored, box: first.closest(".field, fieldset") };
  });
}

const fields = all("form[method=post]").flatMap(fieldsOf);
const folds = named("details", (fold) =>
  [fold.querySelector("summary")?.textContent, actionOf(fold.querySelector("form"))].join(" "),
);
const controls = named("a, button, summary, textarea, select, input:not([type=hidden])", (control) =>
  [control.tagName, actionOf(control.form), control.name || control.textContent].join(" "),
);
const isEdited = (field) => !isSame(entryOf(field), field.stored);

function addNote({ box }, tag, className, textContent) {
  const note = Object.assign(document.createElement(tag), { className, textContent });
  box?.insertBefore(note, box.querySelector(":scope > small"));
}

function markUnsaved() {
  for (const field of fields.filter(({ form }) => form.matches("[data-settings]"))) {
    const mark = field.box?.querySelector(".unsaved");
    if (!isEdited(field)) mark?.remove();
    else if (!mark) addNote(field, "em", "unsaved", "Not saved yet.");
  }
}

/** The passkey prompt sends a copy of the form that it was shown for. */
const isSent = (form) =>
  form === submitted || (submitted?.matches(".signing") && actionOf(form) === actionOf(submitted));

function drafts() {
  // Secrets' names are not carried over, since someone may have pasted the key itself there.
  return fields
    .filter((field) => isEdited(field) && !/secretName$/i.test(field.name))
    .map((field) => ({ key: field.key, entry: entryOf(field), over: field.stored, wasSent: isSent(field.form) }));
}

function place() {
  // After a decision or a saved form, the result is at the top of the page.
  if (submitted && (!submitted.matches(".inline") || submitted.closest(".confirm"))) return undefined;
  const [focus, control] = [...controls].find(([, each]) => each === document.activeElement) ?? [];
  return { scrollY, focus, top: control?.getBoundingClientRect().top };
}

function carry() {
  if (isDetour) return;
  const open = [...folds].filter(([, fold]) => fold.open && !fold.contains(submitted ?? null)).map(([name]) => name);
  const carried = { person: page.person, path: location.pathname, drafts: drafts(), open, place: place() };
  sessionStorage.setItem(CARRIED, JSON.stringify(carried));
}

function restoreDraft({ key, entry, over, wasSent }) {
  const [field, namesake] = fields.filter((each) => each.key === key);
  // What was sent has arrived, unless a sign-in came between.
  if (!field || namesake || (wasSent && !page.fromOutside) || isSame(entry, entryOf(field))) return;
  for (const fold of all("details")) if (fold.contains(field.inputs[0])) fold.open = true;
  // Saving a draft that was typed over an older value would undo someone's change.
  if (!isSame(over, field.stored)) {
    addNote(field, "strong", "field-note", "This changed while you were editing it, so your edit was dropped.");
    return;
  }
  for (const input of field.inputs) {
    if (isChoice(input)) input.checked = entry.includes(input.value);
    else input.value = entry[0] ?? "";
  }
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
  if (isDetour) return;
  const carried = JSON.parse(sessionStorage.getItem(CARRIED));
  sessionStorage.removeItem(CARRIED);
  if (!carried || carried.person !== page.person) return;
  carried.drafts.forEach(restoreDraft);
  if (carried.path !== location.pathname) return;
  for (const name of carried.open) folds.get(name)?.setAttribute("open", "");
  if (carried.place && !page.answers) restorePlace(carried.place);
}

/** Reloads the page, unless someone is using it. */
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

/**
 * The style sheet blocks taps and clicks while a page's arrival animation runs. Key presses are ignored for as long.
 */
const hasJustArrived = () => document.getAnimations().some(({ animationName }) => animationName === "take-stray-press");

function coverAgain() {
  document.body.classList.remove("just-arrived");
  // Asking for the animations ends this one, so that it starts afresh.
  hasJustArrived();
  document.body.classList.add("just-arrived");
}

function dropStrayKey(event) {
  const { key, target, repeat } = event;
  const presses = key === "Enter" ? !target.matches("textarea") : key === " " && target.matches(PRESSED_BY_SPACE);
  if (!presses || !(repeat || hasJustArrived())) return;
  event.preventDefault();
  // Repeated presses are all accidental, so each one restarts the block.
  if (!repeat) coverAgain();
}

const PASSKEY_PROBLEMS = {
  NotAllowedError:
    "The passkey prompt was canceled or timed out, so nothing was done. If none appeared, open this page in your browser and not inside another app.",
  InvalidStateError: "This device already has one of your passkeys.",
  SecurityError: "A passkey cannot be used at this address. Open the console at its usual one.",
};
const NO_PASSKEYS_HERE =
  "This browser cannot use passkeys, so nothing was done. If the page is open inside another app, open it in your own browser.";

/** Asks the device, puts its answer into the form, and sends the form. */
async function sign(form) {
  const answer = form.elements.passkeyCredential;
  const problem = form.querySelector(".passkey-problem");
  if (form.ariaBusy === "true") return;
  form.ariaBusy = "true";
  problem.textContent = "";
  try {
    const { ceremony, options } = answer.dataset;
    const parse = ceremony === "create" ? "parseCreationOptionsFromJSON" : "parseRequestOptionsFromJSON";
    const publicKey = PublicKeyCredential[parse](JSON.parse(options));
    answer.value = JSON.stringify(await navigator.credentials[ceremony]({ publicKey }));
    submitted = form;
    carry();
    form.submit();
  } catch (error) {
    problem.textContent = PASSKEY_PROBLEMS[error.name] ?? NO_PASSKEYS_HERE;
    form.ariaBusy = "false";
  }
}

/** A page has many buttons, and the device's own prompt does not say which one it confirms. */
function namePressedButton() {
  const prompt = document.querySelector(".signing");
  const { action, label } = JSON.parse(sessionStorage.getItem(LAST_PRESSED)) ?? {};
  sessionStorage.removeItem(LAST_PRESSED);
  if (label && prompt && action === actionOf(prompt))
    prompt.querySelector(".pressed").append(`You pressed “${label}”. `);
}

/** The prompt holds what was posted, so after an edit it would sign something other than what the page shows. */
function withdrawPrompt({ target }) {
  const prompt = document.querySelector(".signing");
  if (!prompt || actionOf(prompt) !== actionOf(target.form)) return;
  prompt.replaceChildren("You changed the form, and nothing has been done. Send it again to use your passkey.");
}

/** The inbox's ticks last from page to page, until they are cleared or confirmed, or the filters change. */
function keepSelection() {
  const bar = document.querySelector(".selection");
  if (!bar) return;
  const form = bar.closest("form");
  const clear = bar.querySelector(".clear-selection");
  const boxes = [...form.querySelectorAll("[type=checkbox][name=ids]")];
  const list = `${page.person} ${bar.dataset.list}`;
  const kept = JSON.parse(sessionStorage.getItem(SELECTED));
  const ids = kept?.list === list ? kept.ids : [];
  for (const box of boxes) box.checked ||= ids.includes(box.value);
  const elsewhere = ids
    .filter((id) => !boxes.some(({ value }) => value === id))
    .map((value) => Object.assign(document.createElement("input"), { type: "hidden", name: "ids", value }));
  bar.append(...elsewhere);

  function save() {
    const selected = new FormData(form).getAll("ids");
    if (selected.length === 0) sessionStorage.removeItem(SELECTED);
    else sessionStorage.setItem(SELECTED, JSON.stringify({ list, ids: selected }));
    // The style sheet counts this page's ticks on from here.
    form.style.counterReset = `selected ${elsewhere.length}`;
    clear.hidden = selected.length === 0;
  }
  form.addEventListener("change", save);
  clear.addEventListener("click", () => {
    for (const input of elsewhere.splice(0)) input.remove();
    for (const box of boxes) box.checked = false;
    boxes[0].focus({ preventScroll: true });
    save();
  });
  save();
}

addEventListener("keydown", dropStrayKey, { capture: true });
addEventListener("input", markUnsaved);
addEventListener("input", withdrawPrompt);
addEventListener("keydown", ({ key, target }) => key === "Escape" && closeQuestion(target));
addEventListener("click", ({ target }) => target.matches(".confirm-no") && closeQuestion(target));
addEventListener("submit", (event) => {
  const { target } = event;
  if (target.elements.passkeyCredential) {
    event.preventDefault();
    sign(target);
    return;
  }
  if (!target.matches("[method=post]")) return;
  submitted = target;
  if (target.querySelector("[data-ends-selection]")) sessionStorage.removeItem(SELECTED);
  const pressed = { action: actionOf(target), label: event.submitter?.textContent };
  sessionStorage.setItem(LAST_PRESSED, JSON.stringify(pressed));
  // On the way to a sign-in on another site, a busy browser may end this page before "pagehide".
  carry();
});
addEventListener("toggle", holdForQuestion, { capture: true });
addEventListener("load", () => setTimeout(holdForQuestion));
addEventListener("pagehide", carry);
// Back and Forward may restore a cached page, with old data and no block on stray taps.
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted) return;
  coverAgain();
  location.reload();
});

// The answer to a form takes the URL of the form's page, so that a reload sends nothing again.
if (page.answers) history.replaceState(null, "", page.answers);
// A page with a field to type into gets no Refresh header.
if (page.followSeconds) setTimeout(follow, page.followSeconds * 1000);
restore();
keepSelection();
markUnsaved();
namePressedButton();
for (const form of all("form[data-at-once]")) sign(form);
