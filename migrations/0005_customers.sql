CREATE TABLE `payment_keys` (
	`payment_id` text PRIMARY KEY NOT NULL,
	`terms` text NOT NULL
) WITHOUT ROWID;
--> statement-breakpoint
ALTER TABLE `payments` ADD `erased_at` integer;--> statement-breakpoint
ALTER TABLE `agents` ADD `faces` text DEFAULT 'staff' NOT NULL;--> statement-breakpoint
ALTER TABLE `workspaces` ADD `retention_days` integer;--> statement-breakpoint
ALTER TABLE `refunds` ADD `reference` text;--> statement-breakpoint
CREATE INDEX `refunds_by_reference` ON `refunds` (`workspace_id`,lower(reference),`created_at`,`id`) WHERE reference is not null;--> statement-breakpoint
INSERT OR IGNORE INTO `payment_terms` (`workspace_id`, `term`, `paid_at`, `payment_id`)
SELECT `workspace_id`, char(9) || '@' || lower(`customer_email`), `paid_at`, `id` FROM `payments`
WHERE instr(`customer_email`, '@') > 0 AND `details` IS NULL;--> statement-breakpoint
INSERT INTO `payment_keys` (`payment_id`, `terms`)
SELECT `payment_id`, json_group_array(`term`) FROM `payment_terms` GROUP BY `payment_id`;--> statement-breakpoint
DELETE FROM `refund_terms` WHERE NOT EXISTS (SELECT 1 FROM `refunds` r, `payment_keys` k, json_each(k.`terms`) kept
	WHERE r.`id` = `refund_terms`.`refund_id` AND k.`payment_id` = r.`payment_id` AND kept.value = `refund_terms`.`term`);--> statement-breakpoint
UPDATE `ledger_head` SET `schema_version` = 5;
