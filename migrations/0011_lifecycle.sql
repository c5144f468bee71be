CREATE TABLE `former_salts` (
	`connection_id` text NOT NULL,
	`salt` text NOT NULL,
	PRIMARY KEY(`connection_id`, `salt`)
);
--> statement-breakpoint
ALTER TABLE `jobs` ADD `skipped` text;--> statement-breakpoint
ALTER TABLE `agents` ADD `archived_at` integer;--> statement-breakpoint
ALTER TABLE `connections` ADD `webhook_refused_at` integer;--> statement-breakpoint
ALTER TABLE `connections` ADD `imports_from` integer;--> statement-breakpoint
ALTER TABLE `connections` ADD `archived_at` integer;--> statement-breakpoint
ALTER TABLE `connections` ADD `deleted_at` integer;--> statement-breakpoint
ALTER TABLE `workspaces` ADD `archived_at` integer;--> statement-breakpoint
ALTER TABLE `workspaces` ADD `deleted_at` integer;--> statement-breakpoint
UPDATE ledger_head SET schema_version = 11;
