"""Logging for the services: one JSON object a line, on standard error."""

import logging
import sys

import orjson
import structlog

from muster_proto.errors import Refused


def configure_logging(service: str, level: str = "info") -> None:
    threshold = logging.getLevelNamesMapping().get(level.upper())
    if threshold is None:
        raise Refused(f"{level!r} is not a log level: use debug, info, warning or error")
    processors: list[structlog.typing.Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso", key="time"),
        structlog.processors.format_exc_info,
        lambda _, __, event: orjson.dumps({"service": service, **event}, default=str).decode(),
    ]
    structlog.configure(
        processors,
        wrapper_class=structlog.make_filtering_bound_logger(threshold),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    libraries = logging.StreamHandler(sys.stderr)
    libraries.setFormatter(structlog.stdlib.ProcessorFormatter(processors=[_without_record, *processors]))
    logging.basicConfig(handlers=[libraries], level=max(threshold, logging.WARNING), force=True)
    # The bus says in one line what pika says in a dozen.
    logging.getLogger("pika").setLevel(logging.CRITICAL)


def configure_terminal_logging() -> None:
    """For a command that does a service's work while a person watches: only what goes wrong, in plain lines."""
    structlog.configure(
        [structlog.processors.format_exc_info, _plain_line],
        wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )
    logging.getLogger("pika").setLevel(logging.CRITICAL)


def _plain_line(_: object, level: str, event: structlog.typing.EventDict) -> str:
    what = event.pop("event").replace("_", " ")
    return ": ".join([level.capitalize(), what, *map(str, event.values())])


def _without_record(_: object, __: str, event: structlog.typing.EventDict) -> structlog.typing.EventDict:
    return {key: value for key, value in event.items() if not key.startswith("_")}
