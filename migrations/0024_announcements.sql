CREATE TABLE `announcements` (
	`workspace_id` text NOT NULL,
	`key` text NOT NULL,
	`at` integer NOT NULL,
	PRIMARY KEY(`workspace_id`, `key`)
);
--> statement-breakpoint
ALTER TABLE `workspaces` ADD `reminder_hours` integer DEFAULT 4 NOT NULL;--> statement-breakpoint
UPDATE ledger_head SET schema_version = 24;
