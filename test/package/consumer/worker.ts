export { default, RefundRequest } from "refundgate/worker";
