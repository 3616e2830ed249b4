import type { CodeStep } from 'rowmill';

const SEATS_AT_A_TABLE = 4;

const seat: CodeStep<{ booking: { guests: number } }> = ({ booking }) => ({
  tables: Math.ceil(booking.guests / SEATS_AT_A_TABLE),
});
export default seat;
