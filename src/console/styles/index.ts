import base from "./base.css";
import blocks from "./blocks.css";
import charts from "./charts.css";
import forms from "./forms.css";
import frame from "./frame.css";
import inbox from "./inbox.css";
import lists from "./lists.css";
import refund from "./refund.css";
import search from "./search.css";
import settings from "./settings.css";

/** In the order of the cascade. */
export const STYLES = [base, frame, blocks, lists, forms, settings, charts, search, refund, inbox].join("\n");
