#!/usr/bin/env bash
# Requests a refund of an order, and waits for the outcome. Running it again does not refund again.
# Needs curl, jq, REFUNDGATE_URL and REFUNDGATE_API_KEY.
set -euo pipefail
usage="Usage: refund.sh ORDER_ID AMOUNT_MINOR CURRENCY"
order=${1:?$usage} amount=${2:?$usage} currency=${3:?$usage}

api() {
  local answer
  answer=$(curl -sS --fail-with-body --max-time 60 -H "Authorization: Bearer $REFUNDGATE_API_KEY" \
    "$REFUNDGATE_URL$1" "${@:2}") || { echo "$answer" >&2; return 1; }
  echo "$answer"
}

# A search also matches names and e-mail addresses, so keep only this order's payments.
payment=$(api /v1/payments --get --data-urlencode "query=$order" -d limit=100 | jq -r --arg order "$order" '
  [.data[] | select(.orderId == $order)] as $found
  | if ($found | length) == 1 and .nextCursor == null then $found[0].id
    else error("Order \($order) has \($found | length) payments, not one.") end')

body=$(jq -n --arg paymentId "$payment" --arg amountMinor "$amount" --arg currency "$currency" \
  --arg requestKey "$payment:$amount" '$ARGS.named')
refund=$(api /v1/refunds -H "Content-Type: application/json" -d "$body")
jq -r '"\(.status): \(.amountDisplay) \(.approvalUrl)"' <<<"$refund"

until [[ $(jq -r .status <<<"$refund") =~ ^(succeeded|failed|rejected|expired|canceled)$ ]]; do
  refund=$(api "/v1/refunds/$(jq -r .id <<<"$refund")?wait=25")
done
jq -r '"\(.status): \(.nextStep)"' <<<"$refund"
[[ $(jq -r .status <<<"$refund") == succeeded ]]
