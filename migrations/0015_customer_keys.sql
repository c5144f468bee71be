CREATE TABLE `customer_keys` (
	`workspace_id` text NOT NULL,
	`key` text NOT NULL,
	`paid_at` integer NOT NULL,
	`payment_id` text NOT NULL,
	PRIMARY KEY(`workspace_id`, `key`, `paid_at`, `payment_id`),
	FOREIGN KEY (`payment_id`) REFERENCES `payment_keys`(`payment_id`) ON UPDATE no action ON DELETE cascade
) WITHOUT ROWID;--> statement-breakpoint
CREATE INDEX `customer_keys_by_payment` ON `customer_keys` (`payment_id`);--> statement-breakpoint
CREATE TABLE `erased_refunds` (
	`workspace_id` text NOT NULL,
	`hash` text NOT NULL,
	`token` text NOT NULL,
	`day_ends_at` integer NOT NULL,
	PRIMARY KEY(`workspace_id`, `hash`, `token`)
) WITHOUT ROWID;--> statement-breakpoint
CREATE INDEX `erased_refunds_by_day` ON `erased_refunds` (`day_ends_at`);--> statement-breakpoint
ALTER TABLE `payment_keys` ADD `index_version` integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE `payments` ADD `is_indexed` integer;--> statement-breakpoint
-- The terms that these keys are copied from stay, because the previous release reads them until the upload.
-- A payment that the first release recorded after migration 0005 has no list of its terms, so erasure missed them.
DELETE FROM `payment_terms` WHERE `payment_id` IN (SELECT `id` FROM `payments` WHERE `erased_at` IS NOT NULL);--> statement-breakpoint
DELETE FROM `refund_terms` WHERE `refund_id` IN (SELECT r.`id` FROM `payments` p JOIN `refunds` r ON r.`payment_id` = p.`id` WHERE p.`erased_at` IS NOT NULL);--> statement-breakpoint
INSERT INTO `payment_keys` (`payment_id`, `terms`)
SELECT `payment_id`, json_group_array(`term`) FROM `payment_terms`
WHERE `payment_id` IN (SELECT `id` FROM `payments` WHERE `details` IS NULL AND `id` NOT IN (SELECT `payment_id` FROM `payment_keys`))
GROUP BY `payment_id`;--> statement-breakpoint
INSERT OR IGNORE INTO `payment_keys` (`payment_id`, `terms`)
SELECT `id`, '[]' FROM `payments` WHERE `details` IS NULL AND `erased_at` IS NULL;--> statement-breakpoint
INSERT OR IGNORE INTO `customer_keys` (`workspace_id`, `key`, `paid_at`, `payment_id`)
SELECT p.`workspace_id`, substr(term.value, 2), p.`paid_at`, p.`id`
FROM `payment_keys` k CROSS JOIN `payments` p CROSS JOIN json_each(k.`terms`) term
WHERE p.`id` = k.`payment_id` AND substr(term.value, 1, 2) IN (char(9) || '@', char(9) || '#', char(9) || '%');--> statement-breakpoint
UPDATE `payment_keys` SET `index_version` = 1;--> statement-breakpoint
-- In SQLite, lower() knows only ASCII, so every other address is left for the sweep to index.
UPDATE `payments` SET `is_indexed` = 1
WHERE `details` IS NULL AND `erased_at` IS NULL AND (`customer_email` IS NULL
	OR (`customer_email` NOT GLOB '*[^!-~]*' AND EXISTS (SELECT 1 FROM `customer_keys` c
		WHERE c.`payment_id` = `payments`.`id` AND c.`key` = '@' || lower(`payments`.`customer_email`))));--> statement-breakpoint
CREATE INDEX `payment_keys_outdated` ON `payment_keys` (`payment_id`) WHERE index_version < 1;--> statement-breakpoint
CREATE INDEX `payments_never_indexed` ON `payments` (`id`) WHERE details is null and erased_at is null and is_indexed is null;--> statement-breakpoint
UPDATE `ledger_head` SET `schema_version` = 15;
