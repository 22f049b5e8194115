// The server's time, since the browser's may be wrong.
let offsetMs = 0;

export const now = () => Date.now() + offsetMs;

export function setNow(instant) {
  offsetMs = Date.parse(instant) - Date.now();
}

export const sleep = (ms) => new Promise((resume) => setTimeout(resume, ms));
