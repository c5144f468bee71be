CREATE TABLE `outside_refund_terms` (
	`workspace_id` text NOT NULL,
	`term` text NOT NULL,
	`payment_id` text NOT NULL,
	PRIMARY KEY(`workspace_id`, `term`, `payment_id`),
	FOREIGN KEY (`payment_id`) REFERENCES `payment_keys`(`payment_id`) ON UPDATE no action ON DELETE cascade
) WITHOUT ROWID;
--> statement-breakpoint
CREATE INDEX `outside_refund_terms_by_payment` ON `outside_refund_terms` (`payment_id`);--> statement-breakpoint
DROP INDEX `outside_refunds_pending`;--> statement-breakpoint
CREATE INDEX `outside_refunds_by_amount` ON `outside_refunds` (`workspace_id`,`amount_minor`,`created_at`);--> statement-breakpoint
CREATE INDEX `outside_refunds_by_currency` ON `outside_refunds` (`workspace_id`,`currency`,`created_at`);--> statement-breakpoint
CREATE INDEX `outside_refunds_by_state` ON `outside_refunds` (`workspace_id`,`state`,`created_at`,`payment_id`,`key`);--> statement-breakpoint
-- One word of a name is a tab, and then nothing that marks another kind of term.
INSERT OR IGNORE INTO `outside_refund_terms` (`workspace_id`, `term`, `payment_id`)
SELECT o.`workspace_id`, term.value, o.`payment_id`
FROM `outside_refunds` o CROSS JOIN `payment_keys` k CROSS JOIN json_each(k.`terms`) term
WHERE k.`payment_id` = o.`payment_id` AND term.value GLOB char(9) || '[^*@#%]*'
	AND term.value NOT GLOB '?*[ ' || char(9) || ']*';--> statement-breakpoint
UPDATE ledger_head SET schema_version = 27;
