// Stores the training form in IndexedDB. A text or file may have 10 MB, which exceeds the quota of localStorage.

const DATABASE_NAME = "streamglass.train";
const STORE_NAME = "draft";

/** @template T @param {IDBRequest<T>} request @returns {Promise<T>} */
function awaitRequest(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

async function openDatabase() {
  const request = indexedDB.open(DATABASE_NAME);
  request.onupgradeneeded = () => request.result.createObjectStore(STORE_NAME);
  return awaitRequest(request);
}

/** Null if the browser blocks storage. */
const database = await openDatabase().catch(() => null);

/** Return the stored value of `key`, or undefined. @param {string} key @returns {Promise<any>} */
export async function readDraftValue(key) {
  const request = database?.transaction(STORE_NAME).objectStore(STORE_NAME).get(key);
  return request && awaitRequest(request).catch(() => undefined);
}

/** Resolve to whether `value` was persisted. @param {string} key @param {unknown} value @returns {Promise<boolean>} */
export function writeDraftValue(key, value) {
  return new Promise((resolve, reject) => {
    if (!database) return reject(new Error("IndexedDB is unavailable."));
    const transaction = database.transaction(STORE_NAME, "readwrite");
    transaction.oncomplete = () => resolve(true);
    transaction.onabort = () => reject(transaction.error);
    transaction.objectStore(STORE_NAME).put(value, key);
    transaction.commit(); // An explicit commit completes even if the page unloads.
  }).catch(() => false);
}
