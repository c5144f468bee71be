CREATE TABLE `channel_failures` (
	`target_id` text PRIMARY KEY NOT NULL,
	`recipient` text,
	`since` integer NOT NULL,
	`problem` text NOT NULL,
	`is_lasting` integer NOT NULL
);
--> statement-breakpoint
CREATE TABLE `email_opt_outs` (
	`workspace_id` text NOT NULL,
	`email` text NOT NULL,
	PRIMARY KEY(`workspace_id`, `email`)
);
--> statement-breakpoint
ALTER TABLE `notices` ADD `recipient` text;--> statement-breakpoint
ALTER TABLE `notices` ADD `workspace_id` text;--> statement-breakpoint
CREATE INDEX `notices_by_workspace` ON `notices` (`workspace_id`) WHERE workspace_id is not null;--> statement-breakpoint
UPDATE ledger_head SET schema_version = 25;
