package timeparse

// LastInstant ends the year 9999, in Unix milliseconds. A producer's timestamp may be later, but RFC 3339 may not.
const LastInstant = 253402300799999
