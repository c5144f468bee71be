CREATE TABLE `failed_guards` (
	`name` text NOT NULL,
	CONSTRAINT "guard_failed" CHECK(0)
);
--> statement-breakpoint
ALTER TABLE `events` ADD `facts` text;--> statement-breakpoint
ALTER TABLE `payments` ADD `refunded_minor` integer;--> statement-breakpoint
ALTER TABLE `payments` ADD `release_unclear` integer DEFAULT false NOT NULL;--> statement-breakpoint
CREATE INDEX `payments_by_order` ON `payments` (`workspace_id`,lower(order_id),`paid_at`) WHERE order_id is not null;--> statement-breakpoint
ALTER TABLE `refunds` ADD `canceled_because` text;--> statement-breakpoint
ALTER TABLE `usage` ADD `new_requests` integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE `workspaces` ADD `salt` text DEFAULT '' NOT NULL;--> statement-breakpoint
UPDATE `workspaces` SET `salt` = lower(hex(randomblob(16)));--> statement-breakpoint
UPDATE `payments` SET `obstacle` = CASE
	WHEN `obstacle` GLOB 'The payment failed*' OR `obstacle` GLOB '*as rejected,*' THEN 'payment_failed'
	WHEN `obstacle` GLOB 'The payment has not completed*' OR `obstacle` GLOB '*as pending,*' THEN 'not_completed'
	WHEN `obstacle` GLOB 'The payment was never*' OR `obstacle` GLOB '*as cancelled,*' THEN 'never_paid'
	WHEN `obstacle` GLOB '*authorized*' THEN 'not_captured'
	WHEN `obstacle` GLOB '*canceled or refunded*' THEN 'canceled'
	WHEN `obstacle` GLOB '*is disputed*' THEN 'disputed'
	WHEN `obstacle` GLOB '*instalments*' THEN 'instalments'
	WHEN `obstacle` GLOB '*180 days*' THEN 'too_old'
	ELSE 'unexplained' END
WHERE `obstacle` IS NOT NULL;--> statement-breakpoint
UPDATE `refunds` SET `canceled_because` = json_object('code', CASE
	WHEN `decision_note` GLOB '*was disabled*' THEN 'agent_disabled'
	WHEN `decision_note` GLOB '*this connection*' THEN 'connection_withdrawn'
	WHEN `decision_note` GLOB '*this currency*' THEN 'currency_withdrawn'
	ELSE 'canceled_by_staff' END)
WHERE `status` = 'canceled' AND NOT EXISTS (SELECT 1 FROM `events`
	WHERE `events`.`payment_id` = `refunds`.`payment_id` AND `events`.`refund_id` = `refunds`.`id`
	AND `events`.`type` = 'canceled' AND `events`.`actor` = `refunds`.`agent_id`);--> statement-breakpoint
UPDATE `refunds` SET `decision_note` = NULL WHERE `status` <> 'rejected' AND `decision_note` IS NOT NULL;
