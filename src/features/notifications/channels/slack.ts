/** Slack, through an incoming webhook whose URL is the channel's secret. */
import { neutralize } from "../../../core/untrusted-text.ts";
import type { ChannelKind, Words } from "./channel.ts";
import { isPublicHttps, post } from "./post.ts";

/** Slack refuses a whole message if one text has more than 3,000 characters. */
const LONGEST_TEXT = 2900;

/** Slack reads `<...>` as a link or a mention, even in some plain text. */
function forSlack(text: string): string {
  return neutralize(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

function fitted(text: string): string {
  return text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT).toWellFormed()}…` : text;
}

function slackMessage({ subject, lines, url }: Words): object {
  const headline = fitted(forSlack(subject));
  const details = { type: "plain_text", text: fitted(lines.map(forSlack).join("\n")), emoji: false };
  // Without `verbatim`, Slack makes a link of any URL in a name.
  const heading = { type: "mrkdwn", text: `*${headline}*\n<${url}|Open it in Refundgate>`, verbatim: true };
  return {
    text: headline,
    unfurl_links: false,
    blocks: [{ type: "section", text: heading }, ...(details.text ? [{ type: "context", elements: [details] }] : [])],
  };
}

export const slack: ChannelKind = {
  isFor: "people",
  hasUrl: false,
  checkSecret: (secret) => (isPublicHttps(secret) ? null : "must be the https:// URL of a Slack incoming webhook."),
  destination: ({ host, pathname }) => host + pathname.replace(/\/+$/, ""),
  send: (services, channel, message) =>
    post(services, slack, channel, message, JSON.stringify(slackMessage(message.words))),
  form: {
    label: "Slack",
    add: "Tell reviewers in Slack",
    submit: "Add Slack",
    name: "Channel",
    example: "#refunds",
    secret: "Name of the Worker secret",
    holds: "It holds the incoming webhook's URL, which decides the channel.",
    usualSecret: "NOTICE_SLACK",
  },
};
