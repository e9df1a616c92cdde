"""The query engine: PQL, PuppetDB's AST and routes, and the tests of targets, answered by SQL.

An entity is a `Relation`: tables, conditions, and a `Field` for each name that a query can use. SQL joins, filters,
groups and pages. A test that only Python can make, on sealed data or with a regular expression, is made once for each
distinct value, and goes back to SQL as the list of keys that passed. So both databases give one answer.

`conditions` turns a query's conditions into SQL, `values` has the rules of comparing, and `answers` makes the rows.
"""
