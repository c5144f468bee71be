import { type ChildProcess, spawn } from "node:child_process";
import { subscribe } from "node:diagnostics_channel";
import { basename } from "node:path";

let guarding = false;

function guard(workerd: ChildProcess): void {
  // `read` returns when this process's end of the pipe closes, however this process ends.
  const watcher = spawn("/bin/sh", ["-c", 'read -r _; kill -9 "$0"', String(workerd.pid)], {
    stdio: ["pipe", "ignore", "ignore"],
  });
  watcher.on("error", (error) => process.emitWarning(`workerd may outlive a crash: ${error.message}`));
  workerd.once("exit", () => watcher.kill());
}

/** Miniflare cannot stop workerd when Node is killed outright, and workerd would keep the port and the data. */
export function endWorkerdWithThisProcess(): void {
  if (guarding || process.platform === "win32") return;
  guarding = true;
  subscribe("child_process", (message) => {
    const child = (message as { process: ChildProcess }).process;
    child.once("spawn", () => {
      if (basename(child.spawnfile) === "workerd") guard(child);
    });
  });
}
