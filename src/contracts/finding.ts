/** Something that is wrong, or will bite. */
export interface Finding {
  /** A stable word, such as `no-dead-letter-queue`. */
  code: string;
  message: string;
  fix: string;
}
