/** Whose payment it is. A customer key is an e-mail address, a customer id or a card, after a sign that says which. */
import type { Payment } from "./payment.ts";

const EMAIL = "@";
const CUSTOMER_ID = "#";
export const CARD = "%";

/** Lower case and nothing more. A sign that only looks like a capital, as the Kelvin sign does, stays as it is. */
function lowerCase(address: string): string {
  const lower = (letter: string): string =>
    letter.toLowerCase().toUpperCase() === letter ? letter.toLowerCase() : letter;
  return [...address].map(lower).join("");
}

/** For an address or a provider's customer id. */
export function customerKeyOf(identifier: string): string {
  return identifier.includes("@") ? EMAIL + lowerCase(identifier.trim()) : CUSTOMER_ID + identifier;
}

export type Payer = Pick<Payment, "customerEmail" | "details">;

/** For access and erasure. Names, metadata and cards never count. */
export function ownersOf({ customerEmail, details }: Payer): string[] {
  // Without details, the address is the receipt's or the billing address.
  const addresses = (details ? details.addresses : [customerEmail ?? ""]).filter((address) => address.includes("@"));
  return details?.customerId ? [...addresses, details.customerId] : addresses;
}

/** For history, a shared card counts too. */
export function customerKeysOf(payer: Payer): string[] {
  const fingerprint = payer.details?.fingerprint;
  return [...new Set([...ownersOf(payer).map(customerKeyOf), ...(fingerprint ? [CARD + fingerprint] : [])])];
}
