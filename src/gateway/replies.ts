import {
  isTerminal,
  type Message,
  type SendRequest,
  type SendResult,
  type StreamEvent,
} from "../a2a/model.ts";
import type { Call } from "../a2a/service.ts";
import { extend } from "../base/extend.ts";
import { Refusal } from "../base/refusal.ts";
import type { Principal } from "../identity/principal.ts";
import { governanceOf, statusOf, type TaskRecord, viewOf } from "../tasks/record.ts";
import type { Watch } from "../tasks/watch.ts";
import type { Admission } from "./admit.ts";
import { type Answer, dispatch } from "./dispatch.ts";
import type { Parts } from "./parts.ts";
import { isSettled, streamOf, waitFor } from "./waiting.ts";

// From an admitted message to what its caller gets back.

/** How long a caller who did not ask to block waits for the agent's first word, which may be an error. */
const FIRST_WORD_MS = 1_000;

export async function replyOnce(
  parts: Parts,
  call: Call<Principal>,
  sent: SendRequest,
  { task, send }: Admission,
): Promise<SendResult> {
  const { returnImmediately, historyLength } = sent.configuration ?? {};
  const answering = send && dispatch(parts, task, send);
  const answer = await (answering && returnImmediately ? briefly(answering) : answering);
  if (answer?.refusal) throw answer.refusal;
  call.activatedExtensions = answer?.activated;
  if (answer?.message) return { message: replyOf(answer.task, answer.message) };

  const latest = answer?.task ?? task;
  const settled =
    returnImmediately || isSettled(latest) ? latest : await waitFor(parts, latest, isSettled, call.signal());
  if (settled) return { task: viewOf(settled, historyLength) };
  const message =
    "This replica is stopping. The task goes on: retry with the same messageId, or get the task.";
  throw new Refusal("unavailable", message, { facts: { taskId: task.id }, retryAfterSeconds: 1 });
}

export async function replyAsStream(
  parts: Parts,
  call: Call<Principal>,
  sent: SendRequest,
  { task, send }: Admission,
  onClose: () => void,
): Promise<AsyncIterable<StreamEvent>> {
  // The send has committed, so it starts before anything else can fail.
  const answering = send && dispatch(parts, task, send);
  const watch = watchForStream(parts, call, task, onClose);
  const answer = await (answering && briefly(answering));

  const { state } = statusOf(task);
  if (answer?.refusal || answer?.message || isTerminal(state) || state === "TASK_STATE_INPUT_REQUIRED")
    watch.discard();
  if (answer?.refusal) throw answer.refusal;
  call.activatedExtensions = answer?.activated;
  const opening = answer?.message
    ? { message: replyOf(answer.task, answer.message) }
    : { task: viewOf(task, sent.configuration?.historyLength) };
  return streamOf([opening], watch);
}

export function subscribe(
  parts: Parts,
  call: Call<Principal>,
  task: TaskRecord,
  onClose: () => void,
): AsyncIterable<StreamEvent> {
  if (task.phase === "ended") {
    throw new Refusal("task_ended", "This task has ended, so there is nothing to subscribe to.", {
      facts: { taskId: task.id },
    });
  }
  const watch = watchForStream(parts, call, task, onClose);
  // It may have moved since it was read.
  watch.suspect();
  return streamOf([{ task: viewOf(task) }], watch);
}

/** Updates never repeat the history, so an idle stream need not hold it. */
function watchForStream(
  { watchers }: Parts,
  call: Call<Principal>,
  task: TaskRecord,
  onClose: () => void,
): Watch {
  return watchers.watch(
    { ...task, snapshot: extend(task.snapshot, { history: undefined }) },
    call.signal(),
    onClose,
  );
}

/** A plain reply that ended its task names none, so that a client goes on in the context and not on the task. */
function replyOf(task: TaskRecord, message: Message): Message {
  return {
    ...message,
    taskId: task.phase === "ended" ? undefined : task.id,
    metadata: { ...message.metadata, countersign: { ...governanceOf(task), taskId: task.id } },
  };
}

function briefly(answering: Promise<Answer>): Promise<Answer | undefined> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, FIRST_WORD_MS, undefined);
    void answering.then((answer) => {
      clearTimeout(timer);
      resolve(answer);
    });
  });
}
