"""The server: ingest, storage, identification and the dashboard."""
