CREATE TABLE `outside_totals` (
	`workspace_id` text NOT NULL,
	`utc_day` integer NOT NULL,
	`currency` text NOT NULL,
	`connection_id` text NOT NULL,
	`line` text NOT NULL,
	`count` integer NOT NULL,
	`amount_minor` integer NOT NULL,
	PRIMARY KEY(`workspace_id`, `utc_day`, `currency`, `connection_id`, `line`)
) WITHOUT ROWID;
--> statement-breakpoint
CREATE TABLE `tally_zones` (
	`workspace_id` text NOT NULL,
	`time_zone` text NOT NULL,
	PRIMARY KEY(`workspace_id`, `time_zone`)
) WITHOUT ROWID;
--> statement-breakpoint
ALTER TABLE `usage` ADD `tally` text;--> statement-breakpoint
CREATE INDEX `outside_refunds_by_failure` ON `outside_refunds` (`workspace_id`,`failed_at`,`payment_id`,`key`) WHERE failed_at is not null;--> statement-breakpoint
CREATE INDEX `events_reversing` ON `events` (`workspace_id`,`at`,`payment_id`,`sequence`) WHERE moved_minor < 0;--> statement-breakpoint
INSERT INTO `tally_zones` SELECT DISTINCT `workspace_id`, 'none' FROM `usage`;--> statement-breakpoint
INSERT INTO `outside_totals`
SELECT o.`workspace_id`, o.`created_at` / 86400000, o.`currency`, p.`connection_id`, 'elsewhere', count(*), sum(o.`amount_minor`)
FROM `outside_refunds` o JOIN `payments` p ON p.`id` = o.`payment_id` GROUP BY 1, 2, 3, 4;--> statement-breakpoint
INSERT INTO `outside_totals`
SELECT o.`workspace_id`, o.`failed_at` / 86400000, o.`currency`, p.`connection_id`, 'elsewhere_reversed', count(*), -sum(o.`amount_minor`)
FROM `outside_refunds` o JOIN `payments` p ON p.`id` = o.`payment_id` WHERE o.`failed_at` IS NOT NULL GROUP BY 1, 2, 3, 4;--> statement-breakpoint
UPDATE ledger_head SET schema_version = 10;
