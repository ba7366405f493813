"""Tacho's traces as Arrow tables.

    import duckdb, tacho
    scopes = tacho.open("traces/").scopes
    duckdb.sql("SELECT name, count(*) FROM scopes GROUP BY name").show()
"""
from ._library import TraceError
from ._traces import TABLES, DamageWarning, Table, Traces, open

__all__ = ["TABLES", "DamageWarning", "Table", "TraceError", "Traces", "open"]
