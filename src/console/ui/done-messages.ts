/**
 * What a page says after a form, by the key in `?done=`. A settings form's key is its action's path in the workspace.
 * The words are all here, so that a link cannot put its own on a page.
 */
const MESSAGES: [key: RegExp, message: string][] = [
  [/^limits$/, "The new limit was saved."],
  [/^limits\/\w+$/, "The limit's amount was saved."],
  [/^limits\/\w+\/remove$/, "The limit was removed."],
  [/^staff-refunds$/, "The setting for staff refunds was saved."],
  [/^retention$/, "The period for keeping customer details was saved."],
  [/^agents\/\w+$/, "The agent's settings were saved."],
  [/^agents\/\w+\/disabled$/, "The agent's status was saved."],
  [/^agents\/\w+\/revoke$/, "The key or app was revoked."],
  [/^members$/, "Access was saved."],
  [/^members\/remove$/, "The person was removed."],
  [/^providers\/\w+$/, "The new connection was saved."],
  [/^connections\/\w+$/, "The connection's settings were saved."],
  [/^connections\/\w+\/scope$/, "The connection's scope was saved."],
  [/^connections\/\w+\/follow-ups$/, "What may follow a refund was saved."],
  [/^targets\/\w+$/, "The new notification channel was saved."],
  [/^notices\/\w+$/, "The notification channel was saved."],
  [/^notices\/\w+\/remove$/, "The notification channel was removed."],
  [/^email\/(on|off)$/, "Your e-mail setting was saved."],
  [/^mailed$/, "Cloudflare accepted the test e-mail. Check that it arrives."],
  [/^workspace$/, "The workspace's settings were saved."],
  [/^saved$/, "Saved."],
  [/^deleted$/, "Deleted."],
  [/^archived$/, "Archived."],
  [/^restored$/, "Restored."],
  [/^started$/, "Started. It goes on in the background."],
  [/^tested$/, "The test was delivered."],
];

export function doneMessage(key = ""): string | undefined {
  const currency = /^rules\/([a-z]{3})$/.exec(key)?.[1];
  if (currency) return `The ${currency.toUpperCase()} rule was saved.`;
  return MESSAGES.find(([pattern]) => pattern.test(key))?.[1];
}
