#!/usr/bin/env python3
# Requests a refund of an order, and waits for the outcome. Running it again does not refund again.
# Needs only the standard library, REFUNDGATE_URL and REFUNDGATE_API_KEY.
import json
import os
import sys
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

SETTLED = {"succeeded", "failed", "rejected", "expired", "canceled"}


def api(path, body=None):
    url = os.environ["REFUNDGATE_URL"].rstrip("/") + path
    data = None if body is None else json.dumps(body).encode()
    # Cloudflare's bot checks can refuse urllib's own User-Agent.
    request = Request(url, data, {"Content-Type": "application/json", "User-Agent": "refund.py"})
    # urllib follows redirects, and the key must not go with it.
    request.add_unredirected_header("Authorization", "Bearer " + os.environ["REFUNDGATE_API_KEY"])
    try:
        with urlopen(request, timeout=60) as response:
            return json.load(response)
    except HTTPError as error:
        sys.exit(f"{error.code} {error.read().decode()}")


if len(sys.argv) != 4 or not sys.argv[2].isdecimal():
    sys.exit("Usage: python3 refund.py ORDER_ID AMOUNT_MINOR CURRENCY")
order_id, amount_minor, currency = sys.argv[1], int(sys.argv[2]), sys.argv[3]

# A search also matches names and e-mail addresses, so keep only this order's payments.
page = api("/v1/payments?" + urlencode({"query": order_id, "limit": 100}))
payments = [payment for payment in page["data"] if payment.get("orderId") == order_id]
if "nextCursor" in page:
    sys.exit(f"Over 100 payments match {order_id}.")
if len(payments) != 1:
    sys.exit(f"Order {order_id} has {len(payments)} payments, not one.")

payment_id = payments[0]["id"]
terms = {"paymentId": payment_id, "amountMinor": amount_minor, "currency": currency}
refund = api("/v1/refunds", {**terms, "requestKey": f"{payment_id}:{amount_minor}"})
print(f"{refund['status']}: {refund['amountDisplay']} {refund['approvalUrl']}", flush=True)

while refund["status"] not in SETTLED:
    refund = api(f"/v1/refunds/{refund['id']}?wait=25")
print(f"{refund['status']}: {refund['nextStep']}")
sys.exit(0 if refund["status"] == "succeeded" else 1)
