/** The types of "refundgate/worker". A deployment only re-exports it, so they need no Workers types. */
export declare class RefundRequest {
  private constructor();
}

export declare class Journal {
  private constructor();
}

declare const worker: {
  fetch(request: Request, env: object, context: object): Response | Promise<Response>;
  queue(batch: object, env: object, context: object): Promise<void>;
  scheduled(controller: object, env: object, context: object): Promise<void>;
};
export default worker;
