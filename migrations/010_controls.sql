-- What each call has added to each total, until it leaves the window. numeric adds decimals exactly.
create table usage (
  ref text collate "C" not null,
  counter text collate "C" not null,
  amount numeric not null check (amount >= 0),
  expires_at timestamptz not null,
  primary key (ref, counter)
);
create index usage_by_counter on usage (counter, expires_at);
create index usage_by_expiry on usage (expires_at);

-- The sum of each counter's rows, expired ones included, so that a check need not read the whole window.
create table usage_totals (
  counter text collate "C" primary key,
  calls bigint not null,
  total numeric not null
) with (fillfactor = 50);

-- Rows of usage are inserted and deleted, and never updated.
create function keep_usage_totals() returns trigger language plpgsql set enable_seqscan = off as $$
begin
  if tg_op = 'INSERT' then
    insert into usage_totals values (new.counter, 1, new.amount)
    on conflict (counter) do update set calls = usage_totals.calls + 1, total = usage_totals.total + new.amount;
  else
    update usage_totals set calls = calls - 1, total = total - old.amount where counter = old.counter;
    delete from usage_totals where counter = old.counter and calls = 0;
  end if;
  return null;
end $$;
create trigger keep_totals after insert or delete on usage for each row execute function keep_usage_totals();

-- The keys of the meters that a call would exceed. What the same call counted before is left out.
-- A plain index scan marks pruned rows as dead, where a bitmap scan would visit them until the next vacuum.
create function exceeded_meters(call_ref text, meters json) returns text[]
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off as $$
begin
  return array(
    select key from json_to_recordset(meters) as meter (key text, counter text, amount numeric, "over" numeric)
     where meter."over" < meter.amount
       + coalesce((select total from usage_totals where counter = meter.counter), 0)
       - (select coalesce(sum(amount), 0) from usage where counter = meter.counter and expires_at <= now())
       - coalesce((select case when expires_at > now() then amount end from usage
                    where ref = call_ref and counter = meter.counter), 0));
end $$;

-- Replaces what a call has counted, unless that exceeds a meter that was not judged as exceeded.
-- A volatile function sees what its batch has written so far, so calls on one counter can share a batch.
create function count_usage(call_ref text, meters json, judged_exceeded text[]) returns boolean
language plpgsql as $$
declare
  earlier jsonb;
begin
  if not exceeded_meters(call_ref, meters) <@ judged_exceeded then return false; end if;
  with gone as (delete from usage where ref = call_ref returning counter, amount)
  select jsonb_object_agg(counter, amount) into earlier from gone;
  -- A revision in words has no sure amount, and must not wipe out the one that the call had.
  insert into usage
  select distinct on (counter) call_ref, counter,
         greatest(amount, case when uncertain then (earlier -> counter)::numeric end),
         now() + "windowMs" * interval '1 millisecond'
    from json_to_recordset(meters) as meter (counter text, amount numeric, uncertain boolean, "windowMs" bigint);
  return true;
end $$;

-- The tasks that were sent as serial writes on a business ID.
create table case_turns (
  business_id text collate "C" not null,
  task_id uuid not null,
  primary key (business_id, task_id)
);

-- Whether a task may still be changing its case. A task has a due_at for as long as its agent has it.
create function holds_turn(turn case_turns) returns boolean language plpgsql stable set enable_seqscan = off as $$
begin
  return exists (select from tasks where id = turn.task_id and due_at is not null)
      or exists (select from work_items
                  where business_id = turn.business_id and kind = 'handoff' and state <> 'resolved'
                    and task_id = turn.task_id and reason in ('outcome_unknown', 'stuck', 'result_too_large'));
end $$;

create function is_turn_free(case_id text, family uuid[]) returns boolean language sql stable as $$
  select not exists (
    select from case_turns turn where business_id = case_id and task_id <> all (family) and holds_turn(turn));
$$;

create function take_turn(case_id text, taker uuid, ancestors uuid[]) returns boolean language plpgsql as $$
begin
  if not is_turn_free(case_id, taker || ancestors) then return false; end if;
  -- The others are over, as was just seen. Without this a busy case would have ever more turns to look at.
  delete from case_turns where business_id = case_id and task_id <> all (ancestors);
  insert into case_turns values (case_id, taker);
  return true;
end $$;

-- The freezes in force. The log has those that were lifted.
create table freezes (
  id uuid primary key,
  kind text not null,
  target text collate "C" not null,
  record text not null,
  unique (kind, target)
);

-- Rises with each change to freezes, so that a commit can check that its replica knew them all.
create table freezes_version (
  only_row boolean primary key default true check (only_row),
  version int not null
);
insert into freezes_version (version) values (0);
