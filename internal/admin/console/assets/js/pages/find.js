import { lookUp } from '../api.js';
import { fromShown } from '../bytes.js';
import { scheduleURL } from '../parts.js';

/** Goes to the id as it was typed if that is pending, and otherwise as it was probably meant. */
export async function findPage({ query: { id = '' }, signal }) {
  if (id === '') return location.replace('#/schedules');
  const meant = fromShown(id.trim() || id);
  const literal = meant !== id && (await lookUp(id, signal)).schedule;
  location.replace(scheduleURL(literal ? id : meant));
}
