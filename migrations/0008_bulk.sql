CREATE TABLE `bulk_items` (
	`bulk_id` text NOT NULL,
	`position` integer NOT NULL,
	`refund_id` text NOT NULL,
	`digest` text NOT NULL,
	`concerns` text NOT NULL,
	`needs_second_vote` integer NOT NULL,
	`is_left_out` integer NOT NULL,
	`outcome` text,
	PRIMARY KEY(`bulk_id`, `position`)
);
--> statement-breakpoint
CREATE TABLE `bulks` (
	`id` text PRIMARY KEY NOT NULL,
	`workspace_id` text NOT NULL,
	`email` text NOT NULL,
	`verb` text NOT NULL,
	`has_more` integer NOT NULL,
	`created_at` integer NOT NULL,
	`confirmed_at` integer,
	`finished_at` integer,
	`message` text,
	`staff_note` text,
	`due_at` integer,
	`discard_at` integer
);
--> statement-breakpoint
CREATE INDEX `bulks_by_workspace` ON `bulks` (`workspace_id`,`confirmed_at`);--> statement-breakpoint
CREATE INDEX `bulks_due` ON `bulks` (`due_at`) WHERE due_at is not null;--> statement-breakpoint
CREATE INDEX `bulks_to_discard` ON `bulks` (`discard_at`) WHERE discard_at is not null;--> statement-breakpoint
UPDATE ledger_head SET schema_version = 8;
