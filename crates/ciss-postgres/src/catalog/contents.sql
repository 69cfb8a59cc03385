-- The relations that a query fills. Its columns go by their names, and the others get their defaults.

INSERT INTO pg_catalog.pg_namespace
SELECT oid, nspname, 10 AS nspowner
FROM (VALUES (11, 'pg_catalog'), (2200, 'public'), (13000, 'information_schema'), (13001, 'pg_temp_1')) n(oid, nspname)
WHERE oid <> 13001 OR oid IN (SELECT relnamespace FROM pg_class);

INSERT INTO pg_catalog.pg_database
SELECT 5 AS oid, current_database() AS datname, 10 AS datdba, 6 AS encoding, 'c' AS datlocprovider,
    true AS datallowconn, -1 AS datconnlimit, 1663 AS dattablespace, 'C' AS datcollate, 'C' AS datctype;

INSERT INTO pg_catalog.pg_roles
SELECT 10 AS oid, current_user AS rolname, true AS rolinherit, true AS rolcanlogin, -1 AS rolconnlimit,
    '********' AS rolpassword;

INSERT INTO pg_catalog.pg_user
SELECT rolname AS usename, oid AS usesysid, rolpassword AS passwd FROM pg_roles;

INSERT INTO pg_catalog.pg_tablespace
SELECT 1663 AS oid, 'pg_default' AS spcname, 10 AS spcowner;

INSERT INTO pg_catalog.pg_am
SELECT 2 AS oid, 'heap' AS amname, 't' AS amtype;

INSERT INTO pg_catalog.pg_language
SELECT 12 AS oid, 'internal' AS lanname, 10 AS lanowner;

INSERT INTO pg_catalog.pg_collation
SELECT oid, collname, 11 AS collnamespace, 10 AS collowner, collprovider, true AS collisdeterministic, -1 AS collencoding
FROM (VALUES (100, 'default', 'd'), (950, 'C', 'c')) c(oid, collname, collprovider);

INSERT INTO pg_catalog.pg_timezone_names
SELECT 'UTC' AS name, 'UTC' AS abbrev, '00:00:00' AS utc_offset;

INSERT INTO pg_catalog.pg_tables
SELECT nspname AS schemaname, relname AS tablename, current_user AS tableowner
FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind = 'r';

INSERT INTO pg_catalog.pg_views
SELECT nspname AS schemaname, relname AS viewname, current_user AS viewowner, pg_get_viewdef(c.oid) AS definition
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind = 'v';

INSERT INTO pg_catalog.pg_stat_user_tables
SELECT oid AS relid, 'public' AS schemaname, relname, reltuples AS n_live_tup, 0 AS n_dead_tup
FROM pg_class WHERE relnamespace = 2200 AND relkind = 'r';

INSERT INTO pg_catalog.pg_stat_all_tables
SELECT * FROM pg_stat_user_tables;

INSERT INTO information_schema.schemata
SELECT current_database() AS catalog_name, nspname AS schema_name, current_user AS schema_owner FROM pg_namespace;

INSERT INTO information_schema.character_sets
SELECT 'UTF8' AS character_set_name, 'UCS' AS character_repertoire, 'UTF8' AS form_of_use,
    current_database() AS default_collate_catalog;

INSERT INTO information_schema.tables
SELECT current_database() AS table_catalog, nspname AS table_schema, relname AS table_name,
    CASE WHEN relpersistence = 't' THEN 'LOCAL TEMPORARY' WHEN relkind = 'v' THEN 'VIEW' ELSE 'BASE TABLE' END
        AS table_type,
    'NO' AS is_insertable_into, 'NO' AS is_typed
FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace;

INSERT INTO information_schema.views
SELECT current_database() AS table_catalog, schemaname AS table_schema, viewname AS table_name,
    definition AS view_definition, 'NONE' AS check_option, 'NO' AS is_updatable, 'NO' AS is_insertable_into,
    'NO' AS is_trigger_updatable, 'NO' AS is_trigger_deletable, 'NO' AS is_trigger_insertable_into
FROM pg_views;

INSERT INTO information_schema.table_privileges
SELECT current_user AS grantor, current_user AS grantee, table_catalog, table_schema, table_name,
    'SELECT' AS privilege_type, 'NO' AS is_grantable, 'YES' AS with_hierarchy
FROM information_schema.tables;

INSERT INTO information_schema.columns
SELECT current_database() AS table_catalog, nspname AS table_schema, relname AS table_name, attname AS column_name,
    attnum AS ordinal_position, 'YES' AS is_nullable,
    CASE WHEN typcategory = 'A' THEN 'ARRAY' ELSE format_type(atttypid, NULL) END AS data_type,
    CASE WHEN typname IN ('text', 'varchar') THEN 1073741824 END AS character_octet_length,
    _pg_numeric_precision(atttypid, atttypmod) AS numeric_precision,
    _pg_numeric_precision_radix(atttypid, atttypmod) AS numeric_precision_radix,
    _pg_numeric_scale(atttypid, atttypmod) AS numeric_scale,
    _pg_datetime_precision(atttypid, atttypmod) AS datetime_precision,
    current_database() AS udt_catalog, 'pg_catalog' AS udt_schema, typname AS udt_name, attnum AS dtd_identifier,
    'NO' AS is_self_referencing, 'NO' AS is_identity, 'NO' AS identity_cycle, 'NEVER' AS is_generated,
    'NO' AS is_updatable
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_attribute ON attrelid = c.oid
    JOIN pg_type t ON t.oid = atttypid;
