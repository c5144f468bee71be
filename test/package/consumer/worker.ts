export { default, Journal, RefundRequest } from "refundgate/worker";
