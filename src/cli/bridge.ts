/** Relays messages unchanged, so the client and the gateway agree on a protocol version between themselves. */
import {
  isJSONRPCErrorResponse,
  isJSONRPCRequest,
  type JSONRPCErrorResponse,
  type JSONRPCMessage,
  type JSONRPCRequest,
  ProtocolErrorCode,
  type RequestId,
  SdkHttpError,
} from "@modelcontextprotocol/client";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import type { Target } from "./environment.ts";
import { CliError } from "./errors.ts";
import { mcpTransport, unexpectedAnswer } from "./gateway.ts";

type RpcError = JSONRPCErrorResponse["error"];

/** Under the minute after which clients give up, so that the agent reads our advice. */
const TIMEOUT_MS = 55_000;
const RETRY_ADVICE = "If this was a refund request, repeat it only unchanged, with the same requestKey.";

const failure = (cause: string): RpcError => ({
  code: ProtocolErrorCode.InternalError,
  message: `${cause} ${RETRY_ADVICE}`,
});

/** The gateway sends some protocol errors, such as an unknown method, with an HTTP error status. */
function protocolErrorIn(body: unknown): RpcError | undefined {
  try {
    const message: unknown = { ...JSON.parse(String(body)), id: 0 };
    return isJSONRPCErrorResponse(message) ? message.error : undefined;
  } catch {
    return undefined;
  }
}

function rpcErrorFor(error: unknown, url: string): RpcError {
  if (error instanceof CliError) return failure(error.message);
  if (!(error instanceof SdkHttpError)) return failure(`The answer from ${url} could not be read.`);
  return protocolErrorIn(error.data.text) ?? failure(unexpectedAnswer(url, error.status).message);
}

export async function runBridge(target: Target): Promise<void> {
  const url = `${target.url}/mcp`;
  const local = new StdioServerTransport();
  const gateway = mcpTransport(target);
  const unanswered = new Map<RequestId | undefined, { method: string; timer: NodeJS.Timeout | undefined }>();
  const report = (error: Error) => console.error(`refundgate mcp: ${error.message}`);

  /** Each request gets exactly one answer: the gateway's, or the first failure. */
  function deliver(message: JSONRPCMessage): void {
    if (!("method" in message)) {
      const request = unanswered.get(message.id);
      if (!request) return;
      unanswered.delete(message.id);
      clearTimeout(request.timer);
      if (request.method === "initialize" && "result" in message) {
        gateway.setProtocolVersion(String(message.result.protocolVersion));
      }
    }
    local.send(message).catch(report);
  }

  function relay(request: JSONRPCRequest): void {
    const { id, method } = request;
    const call = new AbortController();
    const fail = (error: RpcError) => deliver({ jsonrpc: "2.0", id, error });
    const giveUp = () => {
      fail(failure(`${url} did not answer in time.`));
      call.abort();
    };
    const timer = method === "subscriptions/listen" ? undefined : setTimeout(giveUp, TIMEOUT_MS).unref();
    unanswered.set(id, { method, timer });
    const onRequestStreamEnd = () => fail(failure(`${url} closed the connection without an answer.`));
    gateway
      .send(request, { requestSignal: call.signal, onRequestStreamEnd })
      .catch((error: unknown) => fail(rpcErrorFor(error, url)));
  }

  gateway.onmessage = deliver;
  gateway.onerror = report;
  local.onerror = report;
  local.onmessage = (message) => {
    if (isJSONRPCRequest(message)) relay(message);
    // Nobody waits for a notification, and the transport has already reported its failure.
    else gateway.send(message).catch(() => {});
  };
  local.onclose = () => {
    unanswered.clear();
    gateway.onerror = undefined;
    void gateway.close();
  };
  await gateway.start();
  await local.start();
}
