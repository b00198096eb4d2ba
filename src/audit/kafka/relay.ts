import type { Logger } from "../../base/logger.ts";
import { startLoop } from "../../base/loop.ts";
import type { Database } from "../../db/database.ts";
import { checkpointEvent, type StoredCheckpoint, toCloudEvent } from "./cloud-event.ts";
import { Cursor, type StoredEntry } from "./cursor.ts";
import { KafkaProducer } from "./producer.ts";
import type { KafkaSettings } from "./settings.ts";

const POLL_MS = 500;
// A connected kafkajs producer spins a timer even when it has nothing to do.
const IDLE_DISCONNECT_MS = 10_000;
const STOP_GRACE_MS = 2_000;

interface RelayOptions {
  database: Database;
  settings: KafkaSettings;
  /** The CloudEvents `source`: the gateway's public URL. */
  source: string;
  logger: Logger;
}

export interface Relay {
  /** Publishes what it can within two seconds, and leaves the rest to the next relay. */
  stop(): Promise<void>;
}

/**
 * Publishes the log at least once. Every batch starts just after an entry that Kafka has acknowledged,
 * so whatever is repeated, and by whichever relay, the first copies of a key's events arrive in order.
 */
export function startRelay({ database, settings, source, logger }: RelayOptions): Relay {
  const cursor = new Cursor(database, settings.topic);
  const producer = new KafkaProducer(settings);
  let lastSentAt = 0;
  let checkpointSize = 0;
  let outOfTime = false;

  async function round(): Promise<boolean> {
    const { entries, more } = await cursor.claim();
    const checkpoint = await cursor.checkpointPast(checkpointSize);
    if ((entries.length > 0 || checkpoint) && !outOfTime) await publish(entries, checkpoint);
    else if (Date.now() - lastSentAt > IDLE_DISCONNECT_MS) producer.disconnect();
    return more && !outOfTime;
  }

  async function publish(entries: StoredEntry[], checkpoint?: StoredCheckpoint): Promise<void> {
    const records = entries.map(({ body }) => toCloudEvent(body, source));
    if (checkpoint) records.push(checkpointEvent(checkpoint, source));
    try {
      await producer.send(records);
    } catch (error) {
      // Kafka may be out of reach from this replica alone.
      await cursor.release();
      throw error;
    }
    lastSentAt = Date.now();
    checkpointSize = checkpoint?.size ?? checkpointSize;
    if (entries.length > 0) await cursor.advancePast(entries);
  }

  const loop = startLoop({ name: "Kafka relay", intervalMs: POLL_MS, logger, round });

  async function stop(): Promise<void> {
    const grace = setTimeout(() => {
      outOfTime = true;
      producer.disconnect("the gateway is stopping");
    }, STOP_GRACE_MS);
    try {
      await loop.stop();
      while (await round());
      await cursor.release();
    } catch (err) {
      logger.warn({ err }, "the Kafka relay stopped before it had caught up");
    } finally {
      clearTimeout(grace);
      producer.disconnect();
    }
  }

  return { stop };
}
