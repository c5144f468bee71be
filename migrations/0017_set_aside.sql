CREATE TABLE `set_aside_entries` (
	`workspace_id` text NOT NULL,
	`id` text NOT NULL,
	`refund_id` text,
	`at` integer NOT NULL,
	`facts` text NOT NULL,
	`reviewed_at` integer,
	PRIMARY KEY(`workspace_id`, `id`)
);
--> statement-breakpoint
UPDATE ledger_head SET schema_version = 17;
