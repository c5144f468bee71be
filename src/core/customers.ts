/** Whose payment it is. A tie is a search term that no query can produce, since folding leaves no tab. */
import type { Payment } from "./payment.ts";

export const ADDRESS_TIE = "\t@";
export const CUSTOMER_ID_TIE = "\t#";
export const CARD_TIE = "\t%";

/** Lower case and nothing more. A sign that only looks like a capital, as the Kelvin sign does, stays as it is. */
function lowerCase(address: string): string {
  const lower = (letter: string): string =>
    letter.toLowerCase().toUpperCase() === letter ? letter.toLowerCase() : letter;
  return [...address].map(lower).join("");
}

/** For an address or a provider's customer id. */
export function tieOf(identifier: string): string {
  return identifier.includes("@") ? ADDRESS_TIE + lowerCase(identifier.trim()) : CUSTOMER_ID_TIE + identifier;
}

type Payer = Pick<Payment, "customerEmail" | "details">;

/** For access and erasure. Names, metadata and cards never count. */
export function ownersOf({ customerEmail, details }: Payer): string[] {
  // Without details, the address is the receipt's or the billing address.
  const addresses = (details ? details.addresses : [customerEmail ?? ""]).filter((address) => address.includes("@"));
  return details?.customerId ? [...addresses, details.customerId] : addresses;
}

/** For history, a shared card counts too. */
export function tiesOf(payer: Payer): string[] {
  const fingerprint = payer.details?.fingerprint;
  return [...ownersOf(payer).map(tieOf), ...(fingerprint ? [CARD_TIE + fingerprint] : [])];
}
