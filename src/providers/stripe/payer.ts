/** Who paid a charge, how, and for what. */
import type Stripe from "stripe";
import type { PaymentDetails, PaymentSnapshot } from "../../core/payment/payment.ts";
import { boundedList, boundedText } from "../text.ts";
import { emailOf } from "./methods.ts";
import { idOf } from "./objects.ts";

const ADDRESS = /[^\s<>(),;"]+@[^\s<>(),;"]+\.[^\s<>(),;"]+/g;

type Payer = Pick<PaymentSnapshot, "customerName" | "customerEmail" | "details" | "isCustomerUnread">;

const NAME_FIELDS = ["payer_name", "verified_name", "cardholder_name", "account_holder_name", "cashtag"] as const;
type InstrumentField = "brand" | "last4" | "iban_last4" | "fingerprint" | "payer_email" | (typeof NAME_FIELDS)[number];
type Instrument = Partial<Record<InstrumentField, string | null>>;

/** Each way of paying keeps its facts under its own name. */
function instrumentOf({ payment_method_details: used }: Stripe.Charge): Instrument {
  return (used && Reflect.get(used, used.type)) ?? {};
}

function methodOf(charge: Stripe.Charge): Pick<PaymentDetails, "method" | "fingerprint"> {
  const type = boundedText(charge.payment_method_details?.type);
  if (!type) return {};
  const { brand, last4, fingerprint } = instrumentOf(charge);
  return {
    method: { type, brand: boundedText(brand), last4: boundedText(last4) },
    fingerprint: boundedText(fingerprint),
  };
}

/** A group that Stripe made up is no order number. */
function transferGroupOf({ transfer_group: group }: Stripe.Charge): string | undefined {
  return /^group_(pi|ch|py)_/.test(group ?? "") ? undefined : boundedText(group);
}

function presentedOf(charge: Stripe.Charge, intent: Stripe.PaymentIntent | null): PaymentDetails["presented"] {
  const shown = charge.presentment_details ?? intent?.presentment_details;
  if (!shown || shown.presentment_currency === charge.currency) return undefined;
  const { presentment_amount: amountMinor, presentment_currency: currency } = shown;
  return Number.isSafeInteger(amountMinor) && /^[a-z]{3}$/.test(currency) ? { amountMinor, currency } : undefined;
}

export function payerOf(charge: Stripe.Charge, intent: Stripe.PaymentIntent | null): Payer {
  const { customer: saved, billing_details: billing } = charge;
  const customer = typeof saved === "object" && !saved?.deleted ? saved : null;
  const metadata = { ...charge.metadata, ...intent?.metadata };
  const typedNames = boundedList([billing?.name, charge.shipping?.name, customer?.name, metadata.customer_name]);
  // Older forms put the address where the cardholder's name belongs.
  const names = boundedList(typedNames.map((name) => name.replace(ADDRESS, "").replace(/<>|\(\)/g, "")));
  const addresses = boundedList([customer?.email, charge.receipt_email, billing?.email]);
  const mentioned = boundedList([metadata.customer_email, ...typedNames.flatMap((name) => name.match(ADDRESS) ?? [])]);
  const instrument = instrumentOf(charge);
  const holders = NAME_FIELDS.map((field) => instrument[field]);
  return {
    customerName: names[0] ?? null,
    customerEmail: emailOf(charge) || customer?.email || mentioned[0] || null,
    isCustomerUnread: typeof saved === "string" || undefined,
    details: {
      customerId: boundedText(idOf(saved)),
      addresses,
      otherAddresses: boundedList([...mentioned, instrument.payer_email]).filter(
        (address) => !addresses.includes(address),
      ),
      otherNames: boundedList([...names, ...holders]).filter((name) => name !== names[0]),
      transferGroup: transferGroupOf(charge),
      ibanLast4: boundedText(instrument.iban_last4),
      description: boundedText(charge.description || intent?.description),
      ...methodOf(charge),
      receiptNumber: boundedText(charge.receipt_number),
      presented: presentedOf(charge, intent),
    },
  };
}
