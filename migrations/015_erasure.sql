-- Content may now be deleted, but only by a transaction that also appends the record of that.
drop trigger append_only on audit_contents;
create trigger append_only before update or truncate on audit_contents
  for each statement execute function audit_refuse_change();

create function audit_require_erasure() returns trigger language plpgsql as $$
declare
  filed_under text := (select business_id from audit_events where seq = old.seq);
  -- Further back than any one batch reaches.
  earliest bigint := (select greatest(old.seq, seq - 20000) from audit_head);
begin
  -- By the log and not by legal_holds, from which the gateway's role could delete without a trace.
  if (select sum(case audit_type(body) when 'legal_hold.placed' then 1 when 'legal_hold.released' then -1 end)
        from audit_events
       where business_id = filed_under and audit_type(body) in ('legal_hold.placed', 'legal_hold.released')) > 0 then
    raise exception 'DELETE on audit_contents is refused: the case is under legal hold'
      using errcode = 'insufficient_privilege';
  end if;
  perform from audit_events
    where seq > earliest and business_id is not distinct from filed_under and xmin = pg_current_xact_id()::xid
      and case when audit_type(body) = 'content.erased'
               then body::jsonb #> '{event,detail,seqs}' @> to_jsonb(array[old.seq]) end
    order by seq desc limit 1;
  if found then return null; end if;
  raise exception 'DELETE on audit_contents is refused without its record: the audit log is append-only'
    using errcode = 'insufficient_privilege';
end $$;

-- Deferred, because a batch appends its events and applies its changes in one statement.
create constraint trigger only_on_record after delete on audit_contents
  deferrable initially deferred for each row execute function audit_require_erasure();
alter table audit_contents enable always trigger append_only, enable always trigger only_on_record;

-- The gateway's own role has no DELETE on the table, and may call this.
create function audit_erase_content(erased bigint) returns boolean language plpgsql security definer as $$
begin
  delete from audit_contents where seq = erased;
  return found;
end $$;
revoke all on function audit_erase_content from public;

-- With pg_temp last, a temporary table cannot stand in for the log.
do $$ begin
  execute format('alter function audit_require_erasure set search_path = %I, pg_temp', current_schema());
  execute format('alter function audit_erase_content set search_path = %I, pg_temp', current_schema());
end $$;

-- A change must yield its key even when it finds no row, so these are functions.
create function erase_task_updates(task uuid) returns boolean language sql as $$
  delete from task_updates where task_id = task;
  select true;
$$;

create function erase_fingerprint(message uuid, blank uuid) returns boolean language sql as $$
  update task_messages set fingerprint = blank where key = message;
  select true;
$$;

create function erase_spent_credential(digest text) returns boolean language sql as $$
  delete from spent_credentials where id = digest;
  select true;
$$;

-- Takes some tasks' notifications out of a line. With catch_up, the first stays, to tell how things are by then.
create function erase_deliveries(line text, tasks text[], catch_up boolean) returns boolean language plpgsql as $$
begin
  delete from deliveries
   where ordering_key = line and facts::json ->> 'taskId' = any(tasks) and not (catch_up and due_at is not null);
  update deliveries set due_at = coalesce(due_at, now()), body = case when not catch_up then body end
   where ordering_key = line and position = (select min(position) from deliveries where ordering_key = line);
  return true;
end $$;

-- Erasures and dry runs: how far each has come, and then its receipt.
create table erasures (
  id uuid primary key,
  version int not null,
  -- When another replica may take it over. Null once it is done.
  due_at timestamptz,
  record text not null
);
create index erasures_due on erasures (due_at) where due_at is not null;

-- The legal holds in force. The log has those that were released.
create table legal_holds (
  id uuid primary key,
  version int not null,
  record text not null
);

-- How far retention has come, for each set of levels that share a period.
create table retention_cursors (
  levels text primary key,
  seq bigint not null default 0,
  -- The first event that had to be kept, and when to go back to it.
  kept_seq bigint,
  revisit_at timestamptz,
  holder uuid,
  lease_until timestamptz not null default '-infinity'
) with (fillfactor = 10);
