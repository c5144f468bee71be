export const LOOPBACK = "127.0.0.1";
const OWN_NAMES = [LOOPBACK, "localhost"];

export const isLoopback = ({ hostname }: URL): boolean => OWN_NAMES.includes(hostname);

/** Stops web pages from reaching a local server, whether by its address or by a name that resolves to it. */
export function refuseForeignRequest(request: Request, port: number): Response | undefined {
  const own = OWN_NAMES.map((name) => new URL(`http://${name}:${port}`));
  const host = request.headers.get("Host");
  if (!own.some((url) => url.host === host)) {
    return new Response(`Host refused: the sandbox answers only at ${LOOPBACK}:${port}.\n`, { status: 403 });
  }
  const origin = request.headers.get("Origin");
  if (origin !== null && !own.some((url) => url.origin === origin)) {
    return new Response("Origin refused: the sandbox takes no requests from other sites.\n", { status: 403 });
  }
  return undefined;
}
