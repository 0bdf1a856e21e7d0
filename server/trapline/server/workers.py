"""The background jobs as Procrastinate tasks, for a server that spreads over many machines."""

import re
from collections.abc import Sequence
from importlib.metadata import version

from procrastinate import App, JobContext, PsycopgConnector
from procrastinate.jobs import Status
from procrastinate.schema import SchemaManager
from sqlalchemy import func, inspect, select

from trapline.server.context import Server
from trapline.server.jobs import Job, Runner

# A task only says "look for work", so the queue holds nothing to migrate: each version of
# Procrastinate gets a schema of its own.
_SCHEMA = "procrastinate_" + re.sub(r"\W", "_", version("procrastinate"))
_SCHEMA_LOCK = 0x776F_726B


def work(server: Server, jobs: Sequence[Job]) -> None:
    """Until SIGINT or SIGTERM."""
    _make_schema(server)
    url = server.database.engine.url.set(drivername="postgresql")
    connector = PsycopgConnector(
        conninfo=url.render_as_string(hide_password=False),
        kwargs={"options": f"-c search_path={_SCHEMA}"},
        min_size=1,
    )
    app = App(connector=connector)
    for job in jobs:
        _register(app, server, job)

    @app.periodic(cron="*/10 * * * *")
    @app.task(name="tidy", queue="tidy", queueing_lock="tidy")
    async def forget_tasks_of_dead_workers(timestamp: int) -> None:
        for task in await app.job_manager.get_stalled_jobs():
            await app.job_manager.finish_job(task, Status.FAILED, delete_job=True)

    app.run_worker(
        queues=["tidy", *(job.name for job in jobs)],
        concurrency=len(jobs) + 1,
        delete_jobs="always",
        shutdown_graceful_timeout=1,
    )


def _register(app: App, server: Server, job: Job) -> None:
    runner = Runner(server, job)

    @app.periodic(cron=_cron(job.pause_s))
    @app.task(name=job.name, queue=job.name, queueing_lock=job.name, pass_context=True)
    def look_for_work(context: JobContext, timestamp: int) -> None:
        runner.work(context.should_abort, rest=lambda: None)


def _cron(every_s: float) -> str:
    """The sixth field is the seconds'."""
    if every_s < 60:
        return f"* * * * * */{max(1, round(every_s))}"
    return f"*/{round(every_s / 60)} * * * *" if every_s < 3600 else "0 * * * *"


def _make_schema(server: Server) -> None:
    with server.database.write() as session:
        connection = session.connection()
        connection.execute(select(func.pg_advisory_xact_lock(_SCHEMA_LOCK)))
        if _SCHEMA not in inspect(connection).get_schema_names():
            connection.exec_driver_sql(
                f"CREATE SCHEMA {_SCHEMA}; SET LOCAL search_path = {_SCHEMA};"
                + SchemaManager.get_schema(),
                execution_options={"no_parameters": True},
            )
