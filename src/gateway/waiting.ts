import { isInterrupted, isTerminal, type StreamEvent } from "../a2a/model.ts";
import { extend } from "../base/extend.ts";
import { governanceOf, statusOf, type TaskRecord } from "../tasks/record.ts";
import type { TaskUpdate } from "../tasks/updates.ts";
import type { Watch } from "../tasks/watch.ts";
import { endsTurn } from "./listen.ts";
import type { Parts } from "./parts.ts";

// Callers who wait on a task, whichever replica moves it.

/** A blocking send may return in these states alone (spec 3.2.2). */
export function isSettled(task: TaskRecord): boolean {
  const { state } = statusOf(task);
  return isTerminal(state) || isInterrupted(state);
}

/** Gives `undefined` if `signal` aborts or the gateway stops first. */
export async function waitFor(
  { watchers }: Parts,
  task: TaskRecord,
  isReady: (task: TaskRecord) => boolean,
  signal: AbortSignal,
): Promise<TaskRecord | undefined> {
  const watch = watchers.watch(task, signal);
  try {
    for (let change = await watch.next(); change; change = await watch.next()) {
      if (isReady(change.task)) return change.task;
    }
    return undefined;
  } finally {
    watch.close();
  }
}

/** `opening`, and then what happens to the task, until it ends or asks its caller for input. */
export async function* streamOf(opening: StreamEvent[], watch: Watch): AsyncGenerator<StreamEvent> {
  try {
    // A stream may idle for hours, and must not keep a large first event alive all that time.
    yield* opening.splice(0);
    for (let change = await watch.next(); change; change = await watch.next()) {
      for (const update of change.updates) {
        const event = asCallerSees(change.task, update);
        if (!event) continue;
        yield event;
        if (endsTurn(event)) return;
      }
    }
  } finally {
    watch.close();
  }
}

function asCallerSees(task: TaskRecord, update: TaskUpdate): TaskUpdate | undefined {
  if ("artifactUpdate" in update) return update;
  const { status, metadata } = update.statusUpdate;
  // While a follow-up is held, the hold is the task's status, whatever the agent says meanwhile.
  if (task.hold && status.message?.messageId !== task.hold.status.message?.messageId) return undefined;
  return {
    statusUpdate: extend(update.statusUpdate, { metadata: { ...metadata, countersign: governanceOf(task) } }),
  };
}
