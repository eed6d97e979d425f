-- The least role that Pinchpoint needs. As a superuser:
--   psql -f role.sql -c '\password pinchpoint'
--
-- pg_read_all_stats is the part of pg_monitor that shows what other roles' sessions
-- and statements do. It gives no access to tables, settings or files.
-- The limit leaves room for `check` and `run` beside the exporter.
CREATE ROLE pinchpoint LOGIN CONNECTION LIMIT 5 IN ROLE pg_read_all_stats;
