CREATE TABLE `outside_refunds` (
	`payment_id` text NOT NULL,
	`key` text NOT NULL,
	`workspace_id` text NOT NULL,
	`amount_minor` integer NOT NULL,
	`currency` text NOT NULL,
	`state` text NOT NULL,
	`created_at` integer NOT NULL,
	`failed_at` integer,
	PRIMARY KEY(`payment_id`, `key`)
);
--> statement-breakpoint
CREATE INDEX `outside_refunds_by_key` ON `outside_refunds` (`key`);--> statement-breakpoint
CREATE INDEX `outside_refunds_by_time` ON `outside_refunds` (`workspace_id`,`created_at`,`payment_id`,`key`);--> statement-breakpoint
ALTER TABLE `payments` ADD `details` text;--> statement-breakpoint
ALTER TABLE `payments` ADD `labels` text;--> statement-breakpoint
ALTER TABLE `connections` ADD `missing_permissions` text DEFAULT '[]' NOT NULL;--> statement-breakpoint
ALTER TABLE `refunds` ADD `at_bank` text;--> statement-breakpoint
CREATE INDEX `refunds_by_provider_id` ON `refunds` (`provider_refund_id`) WHERE provider_refund_id is not null;--> statement-breakpoint
INSERT INTO `outside_refunds` (`payment_id`, `key`, `workspace_id`, `amount_minor`, `currency`, `state`, `created_at`)
SELECT p.`id`, listed.value ->> 'id', p.`workspace_id`, listed.value ->> 'amountMinor', p.`currency`, 'succeeded', p.`read_at`
FROM `payments` p, json_each(p.`listed_refunds`) listed
WHERE NOT EXISTS (SELECT 1 FROM `refunds` r WHERE r.`payment_id` = p.`id`
	AND iif(r.`provider_refund_id` IS NULL, r.`id` = listed.value ->> 'refundId', r.`provider_refund_id` = listed.value ->> 'id'));--> statement-breakpoint
INSERT INTO `outside_refunds` (`payment_id`, `key`, `workspace_id`, `amount_minor`, `currency`, `state`, `created_at`)
SELECT `id`, 'unlisted:' || `unlisted_minor`, `workspace_id`, `unlisted_minor`, `currency`, 'succeeded', `read_at`
FROM `payments` WHERE `unlisted_minor` > 0;--> statement-breakpoint
UPDATE `connections` SET `secret_fingerprint` = NULL WHERE `provider` = 'stripe';--> statement-breakpoint
UPDATE `ledger_head` SET `schema_version` = 4;
