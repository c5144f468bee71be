CREATE TABLE `misses` (
	`id` text PRIMARY KEY NOT NULL,
	`connection_id` text NOT NULL,
	`caller` text NOT NULL,
	`subject` text NOT NULL,
	`state` text NOT NULL,
	`found` text,
	`at` integer NOT NULL,
	`expires_at` integer NOT NULL
);
--> statement-breakpoint
CREATE INDEX `misses_by_connection` ON `misses` (`connection_id`,`expires_at`);