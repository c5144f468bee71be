/** Runs once, before any test process starts. Those processes and their children inherit its variables. */
import { mkdtempSync, readFileSync, rmSync, statfsSync } from "node:fs";
import { join } from "node:path";

const MEMORY_FOLDER = "/dev/shm";
const NEEDED_BYTES = 2 ** 30;

/** Containers often make it small, or forbid running programs from it. */
function memoryFolderIsUsable(): boolean {
  if (process.platform !== "linux") return false;
  const mounts = readFileSync("/proc/mounts", "utf8").split("\n");
  const mount = mounts.findLast((line) => line.includes(` ${MEMORY_FOLDER} `));
  if (!mount || /[ ,](noexec|ro)[ ,]/.test(mount)) return false;
  const { bavail, bsize } = statfsSync(MEMORY_FOLDER);
  return bavail * bsize >= NEEDED_BYTES;
}

export default function setUp() {
  // Otherwise each run of the command line strips the types from its source and compiles it again.
  process.env.NODE_COMPILE_CACHE ??= join(import.meta.dirname, "../../node_modules/.cache/node");

  // workerd waits for the disk at every write. Files in memory still outlast a killed process.
  if (!memoryFolderIsUsable()) return;
  const folder = mkdtempSync(join(MEMORY_FOLDER, "refundgate-tests-"));
  process.env.TMPDIR = folder;
  return () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
}
