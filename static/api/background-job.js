// Following a job that continues on the server when the connection is lost.

import { sleep } from "../lib/async.js";
import { ApiError } from "./errors.js";

const REJOIN_DELAY_MS = 500;

/**
 * Return the result of `streamLines`, and call it again whenever its stream is interrupted.
 * @template T @param {() => Promise<T>} streamLines @returns {Promise<T>}
 */
export async function followBackgroundJob(streamLines) {
  for (;;) {
    try {
      return await streamLines();
    } catch (error) {
      if (!(error instanceof ApiError && error.code === "interrupted")) throw error;
      await sleep(REJOIN_DELAY_MS);
    }
  }
}
