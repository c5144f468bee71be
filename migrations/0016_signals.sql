ALTER TABLE `payments` ADD `method_terms` text;--> statement-breakpoint
ALTER TABLE `payments` ADD `signals` text;--> statement-breakpoint
-- Stored payments get their method's terms now. Each later read of a payment replaces them.
UPDATE payments SET method_terms = CASE
  WHEN details ->> '$.method.type' IN ('alipay', 'amazon_pay', 'au_becs_debit', 'cashapp', 'grabpay', 'nz_bank_account', 'paynow', 'pix') THEN '{"windowDays":90}'
  WHEN details ->> '$.method.type' IN ('affirm', 'afterpay_clearpay') THEN '{"windowDays":120}'
  WHEN details ->> '$.method.type' IN ('acss_debit', 'bacs_debit', 'customer_balance', 'eps', 'giropay', 'ideal', 'klarna', 'p24', 'paypal', 'revolut_pay', 'satispay', 'sepa_debit', 'sofort', 'twint', 'wechat_pay') THEN '{"windowDays":180}'
  WHEN details ->> '$.method.type' IN ('multibanco', 'paypay') THEN '{"windowDays":365}'
  WHEN details ->> '$.method.type' IN ('bancontact', 'blik') THEN '{"windowDays":730}'
  WHEN details ->> '$.method.type' = 'us_bank_account' THEN '{"windowDays":180,"isFullOnly":true}'
END WHERE details ->> '$.method.type' <> 'card';--> statement-breakpoint
UPDATE payments SET method_terms = '{"windowDays":180}' WHERE connection_id IN (SELECT id FROM connections WHERE provider = 'clip');--> statement-breakpoint
UPDATE payments SET obstacle = NULL WHERE obstacle IN ('too_old', 'Clip refunds a payment for only 180 days.');--> statement-breakpoint
UPDATE ledger_head SET schema_version = 16;
