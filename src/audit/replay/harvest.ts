import type { CaseEvent } from "../cases.ts";
import { headOf, MASK, SecretValues, skeletonOf } from "./secret-values.ts";

/** Every task may have this much. Beyond it they share, so one cannot leave the others with nothing. */
const OWN_CHARACTERS = 1_000;
const SHARED_CHARACTERS = 4_000_000;
/** With more, a requester could send a dictionary and so blank out whatever an approver will write. */
const MOST_WORDS_IN_REMARKS = 8;

/** Takes the secrets out of one event's texts. */
export interface Scrubber {
  text(text: string): string;
  /** For what an approver wrote. */
  remark(text: string): string;
}

/** A task with all those above and below it. */
interface Family {
  skeletons: Set<string>;
  heads: Set<string>;
  /** The heads of the first few that have no digit. */
  words: string[];
}

/**
 * The secret values of one case, and how far each reaches: over its task's family, and over later events.
 * Callers choose both the values and the case, so a value must not reach back into other people's tasks.
 */
export class Harvest {
  readonly #values = new SecretValues();
  readonly #firstSeen = new Map<string, number>();
  readonly #roots = new Map<string, string>();
  readonly #families = new Map<string, Family>();
  readonly #characters = new Map<string, number>();
  readonly #overflowed = new Set<string>();
  #sharedCharacters = 0;
  #firstSeq = Number.POSITIVE_INFINITY;

  /** Takes each event in order, with the values of its secret fields. */
  add(event: CaseEvent, values: readonly string[]): void {
    const { seq, id, taskId = id, parentTaskId } = event;
    const root = this.#rootOf(event);
    if (parentTaskId) this.#roots.set(taskId, root);
    if (values.length === 0) return;
    const family: Family = this.#families.get(root) ?? { skeletons: new Set(), heads: new Set(), words: [] };
    this.#families.set(root, family);
    this.#firstSeq = Math.min(this.#firstSeq, seq);
    for (const skeleton of values.map(skeletonOf)) {
      if (family.skeletons.has(skeleton) || !this.#makeRoom(taskId, skeleton.length)) continue;
      this.#values.add(skeleton);
      family.skeletons.add(skeleton);
      const head = headOf(skeleton);
      family.heads.add(head);
      if (!this.#firstSeen.has(head)) this.#firstSeen.set(head, seq);
      if (!hasDigit(head) && family.words.length < MOST_WORDS_IN_REMARKS) family.words.push(head);
    }
  }

  /** Undefined if no secret reaches the event. */
  scrubberFor(event: CaseEvent): Scrubber | undefined {
    const { seq, id, taskId = id } = event;
    const family = this.#families.get(this.#rootOf(event));
    if (!family && seq < this.#firstSeq) return undefined;
    const reaches = (head: string): boolean =>
      family?.heads.has(head) || (this.#firstSeen.get(head) as number) < seq;
    const inRemark = (head: string): boolean =>
      hasDigit(head) ? reaches(head) : (family?.words.includes(head) ?? false);
    return {
      // With more values than were kept, any text of the task may hold one.
      text: this.#overflowed.has(taskId) ? () => MASK : this.#values.hider(reaches),
      remark: this.#values.hider(inRemark),
    };
  }

  #rootOf({ id, taskId = id, parentTaskId }: CaseEvent): string {
    return this.#roots.get(taskId) ?? this.#roots.get(parentTaskId ?? "") ?? parentTaskId ?? taskId;
  }

  #makeRoom(taskId: string, length: number): boolean {
    const characters = (this.#characters.get(taskId) ?? 0) + length;
    const shared = this.#sharedCharacters + (characters > OWN_CHARACTERS ? length : 0);
    if (shared > SHARED_CHARACTERS) {
      this.#overflowed.add(taskId);
      return false;
    }
    this.#sharedCharacters = shared;
    this.#characters.set(taskId, characters);
    return true;
  }
}

function hasDigit(text: string): boolean {
  return /\p{N}/u.test(text);
}
