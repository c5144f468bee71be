CREATE TABLE `passkeys` (
	`fingerprint` text PRIMARY KEY NOT NULL,
	`email` text NOT NULL,
	`name` text NOT NULL,
	`credential_id` text NOT NULL,
	`public_key` text NOT NULL,
	`hostname` text NOT NULL,
	`created_at` integer NOT NULL,
	`confirmed_at` integer,
	`confirmed_by` text,
	`removed_at` integer
);
--> statement-breakpoint
CREATE INDEX `passkeys_by_person` ON `passkeys` (`email`);--> statement-breakpoint
CREATE TABLE `spent_nonces` (
	`nonce` text PRIMARY KEY NOT NULL,
	`use_id` text NOT NULL,
	`at` integer NOT NULL
);
--> statement-breakpoint
ALTER TABLE `bulks` ADD `is_signed` integer DEFAULT false NOT NULL;--> statement-breakpoint
UPDATE ledger_head SET schema_version = 21;
