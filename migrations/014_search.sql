-- An entry is canonical JSON, in which an event's type is its last key and the time ends the entry.
create function audit_type(body text) returns text language sql immutable parallel safe
  return split_part(split_part(body, '"type":"', -1), '"', 1);
create function audit_time(body text) returns text language sql immutable parallel safe
  return left(split_part(body, ',"time":"', -1), 24);

-- A call that simply runs writes to neither index.
create index audit_events_links_and_holds on audit_events (business_id)
  where audit_type(body) = any ('{task.linked, legal_hold.placed, legal_hold.released}'::text[]);
create index audit_events_rare on audit_events (seq) where audit_type(body) = any ('{
  approval.approved, approval.expired, approval.rejected, approval.voted, call.denied, call.held,
  handoff.resolved, task.abandoned, task.failed, task.linked, task.outcome_unknown, task.rejected,
  task.result_too_large, task.stuck, task.canceled, approval.canceled}'::text[]);

-- The last event before a moment, or 0. Events take their time under the lock that numbers them, so
-- halving finds it and time needs no index.
create function audit_seq_before(moment text) returns bigint language sql stable
  return (
    with recursive span (low, high) as (
      select 0::bigint, seq from audit_head
      union all
      select case when early then middle else low end, case when early then high else middle - 1 end
        from span, lateral (select (low + high + 1) / 2) half (middle), lateral (
          select audit_time(body) collate "C" < moment from audit_events where seq = middle) probe (early)
       where low < high)
    select max(low) from span);

-- Counts for charts, added up from the log off the request path. They can be made again from it.
create table audit_hours (
  hour timestamptz not null,
  type text not null,
  risk text not null,
  -- For a decision, how long it took, to two digits. Otherwise 0.
  wait_ms bigint not null,
  events bigint not null,
  primary key (hour, type, risk, wait_ms)
);
create table audit_hours_cursor (
  only_row boolean primary key default true check (only_row),
  seq bigint not null
) with (fillfactor = 10);
insert into audit_hours_cursor (seq) values (0);
