CREATE TABLE `daily_total_zones` (
	`workspace_id` text NOT NULL,
	`time_zone` text NOT NULL,
	PRIMARY KEY(`workspace_id`, `time_zone`)
) WITHOUT ROWID;--> statement-breakpoint
CREATE TABLE `daily_totals` (
	`workspace_id` text NOT NULL,
	`day` text NOT NULL,
	`currency` text NOT NULL,
	`agent_id` text NOT NULL,
	`part` text NOT NULL,
	`reason` text NOT NULL,
	`wait` text NOT NULL,
	`count` integer NOT NULL,
	`amount_minor` integer NOT NULL,
	PRIMARY KEY(`workspace_id`, `day`, `currency`, `agent_id`, `part`, `reason`, `wait`)
) WITHOUT ROWID;--> statement-breakpoint
DROP INDEX `refunds_by_time`;--> statement-breakpoint
DROP INDEX `refunds_by_status`;--> statement-breakpoint
CREATE INDEX `refunds_by_time` ON `refunds` (`connection_id`,`created_at`,`id`,`amount_minor`,`currency`,`agent_id`);--> statement-breakpoint
CREATE INDEX `refunds_by_status` ON `refunds` (`connection_id`,`status`,`created_at`,`id`,`amount_minor`,`currency`,`agent_id`);--> statement-breakpoint
-- `usage.tally` and `tally_zones` are no longer used. They stay because the old code runs for a moment on this schema.
-- The copy keeps the months that a recount had finished, should the journal replay only the rest of it.
INSERT INTO `daily_totals` (`workspace_id`, `day`, `currency`, `agent_id`, `part`, `reason`, `wait`, `count`, `amount_minor`)
SELECT `workspace_id`, `day`, `currency`, `agent_id`, names ->> 0, names ->> 1, names ->> 2, sum(sums ->> 0), sum(sums ->> 1)
FROM (SELECT `usage`.*, '["' || replace(entry.key, '/', '","') || '"]' AS names, entry.value AS sums FROM `usage`, json_each(`usage`.`tally`) AS entry)
GROUP BY 1, 2, 3, 4, 5, 6, 7;--> statement-breakpoint
-- The next report counts again, and so takes in what the old code settles after the copy.
INSERT INTO `daily_total_zones` SELECT `id`, 'none' FROM `workspaces`;--> statement-breakpoint
UPDATE ledger_head SET schema_version = 19;
