/** Who paid a charge, how, and for what. */
import type Stripe from "stripe";
import type { PaymentDetails, PaymentSnapshot } from "../../core/payment/payment.ts";
import { boundedList, boundedText } from "../text.ts";
import { emailOf } from "./methods.ts";
import { idOf } from "./objects.ts";

const ADDRESS = /[^\s<>(),;"]+@[^\s<>(),;"]+\.[^\s<>(),;"]+/g;

type Payer = Pick<PaymentSnapshot, "customerName" | "customerEmail" | "details" | "isCustomerUnread">;
type Instrument = { brand?: string | null; last4?: string | null; fingerprint?: string | null };

/** Each way of paying keeps its facts under its own name. */
function methodOf({ payment_method_details: used }: Stripe.Charge): Pick<PaymentDetails, "method" | "fingerprint"> {
  const type = boundedText(used?.type);
  if (!used || !type) return {};
  const { brand, last4, fingerprint }: Instrument = Reflect.get(used, type) ?? {};
  return {
    method: { type, brand: boundedText(brand), last4: boundedText(last4) },
    fingerprint: boundedText(fingerprint),
  };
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
  return {
    customerName: names[0] ?? null,
    customerEmail: emailOf(charge) || customer?.email || mentioned[0] || null,
    isCustomerUnread: typeof saved === "string" || undefined,
    details: {
      customerId: boundedText(idOf(saved)),
      addresses,
      otherAddresses: mentioned.filter((address) => !addresses.includes(address)),
      otherNames: names.slice(1),
      description: boundedText(charge.description || intent?.description),
      ...methodOf(charge),
      receiptNumber: boundedText(charge.receipt_number),
      presented: presentedOf(charge, intent),
    },
  };
}
