-- The number of the newest event. Its row lock puts the batches of all replicas in one order.
create table audit_head (
  only_row boolean primary key default true check (only_row),
  seq bigint not null
) with (fillfactor = 10);
insert into audit_head (seq) values (0);

-- body is text because it is what gets hashed: jsonb would reorder its keys.
create table audit_events (
  seq bigint primary key,
  task_id uuid,
  business_id text collate "C",
  body text not null
);
create index audit_events_by_case on audit_events (business_id, seq) where business_id is not null;

-- Content lives beside the log so that it can be erased while the log still verifies.
create table audit_contents (
  seq bigint primary key,
  body text not null
);

create function audit_refuse_change() returns trigger language plpgsql as $$
begin
  raise exception '% on % is refused: the audit log is append-only', tg_op, tg_table_name
    using errcode = 'insufficient_privilege';
end $$;

create trigger append_only before update or delete or truncate on audit_events
  for each statement execute function audit_refuse_change();
create trigger append_only before update or delete or truncate on audit_contents
  for each statement execute function audit_refuse_change();
create trigger append_only before delete or truncate on audit_head
  for each statement execute function audit_refuse_change();
-- "always" keeps them firing under session_replication_role = replica.
alter table audit_events enable always trigger append_only;
alter table audit_contents enable always trigger append_only;
alter table audit_head enable always trigger append_only;

-- Undoes a batch in which a condition failed. In done, keys_<name> has the keys that a statement was given, and <name>
-- those whose conditions held. The error gives the others by their places, because Postgres may log it.
create function audit_undo_batch(done jsonb) returns bigint language plpgsql as $$
begin
  -- Halfway through a restore the table is empty, and a batch would apply its changes without their events.
  if done ->> 'seq' is null then
    raise exception 'the audit log has no head' using errcode = 'cannot_connect_now';
  end if;
  raise exception 'a change lost its race' using errcode = 'CS001', detail = (
    select jsonb_object_agg(name, array(
             select n - 1 from jsonb_array_elements(done -> ('keys_' || name)) with ordinality as asked (key, n)
              where not held @> key))
      from jsonb_each(done) as statement (name, held) where done ? ('keys_' || name));
end $$;
