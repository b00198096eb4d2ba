-- The newest signed checkpoint. It vouches for every earlier one, so they are not kept here.
create table audit_seal (
  only_row boolean primary key default true check (only_row),
  origin text not null,
  size bigint not null,
  checkpoint text not null,
  sealed_at timestamptz not null default '-infinity'
) with (fillfactor = 10);

-- The public half of every key that has signed for this log, as a C2SP verifier key.
create table audit_keys (
  key text primary key,
  created_at timestamptz not null default now(),
  -- How many events were sealed when its key file was replaced. It is believed for no larger tree.
  retired_at_size bigint
);

-- The Merkle tree. A tile holds up to 256 hashes of the tree's row 8 * level; the rows between are computed.
create table audit_tiles (
  level smallint not null,
  index bigint not null,
  hashes bytea not null,
  primary key (level, index)
);
alter table audit_tiles alter hashes set storage external;

-- Where each finished UTC day ends, so that every replica writes the same archive.
create table audit_days (
  day date primary key,
  size bigint not null
);

create trigger append_only before delete or truncate on audit_keys
  for each statement execute function audit_refuse_change();
create trigger retires_once before update on audit_keys
  for each row when (old.retired_at_size is not null or (new.key, new.created_at) <> (old.key, old.created_at))
  execute function audit_refuse_change();
create trigger append_only before update or delete or truncate on audit_days
  for each statement execute function audit_refuse_change();
create trigger append_only before delete or truncate on audit_seal
  for each statement execute function audit_refuse_change();
create trigger append_only before delete or truncate on audit_tiles
  for each statement execute function audit_refuse_change();
create trigger only_grows before update on audit_seal
  for each row when (new.origin <> old.origin or new.size <= old.size)
  execute function audit_refuse_change();
create trigger only_grows before update on audit_tiles
  for each row when (
    (new.level, new.index, substr(new.hashes, 1, length(old.hashes))) <> (old.level, old.index, old.hashes)
  ) execute function audit_refuse_change();
alter table audit_keys enable always trigger append_only, enable always trigger retires_once;
alter table audit_days enable always trigger append_only;
alter table audit_seal enable always trigger append_only, enable always trigger only_grows;
alter table audit_tiles enable always trigger append_only, enable always trigger only_grows;
