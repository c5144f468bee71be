DROP INDEX `audit_by_kind`;--> statement-breakpoint
DROP INDEX `audit_refusals_by_agent`;--> statement-breakpoint
CREATE INDEX `audit_by_actor` ON `audit` (`workspace_id`,`kind`,`actor`,`at`);--> statement-breakpoint
ALTER TABLE `notice_targets` ADD `last_test` text;--> statement-breakpoint
CREATE INDEX `events_by_person` ON `events` (`workspace_id`,`actor`,`type`,`at`,`payment_id`,`sequence`) WHERE instr(actor, '@') > 0;--> statement-breakpoint
UPDATE ledger_head SET schema_version = 9;
