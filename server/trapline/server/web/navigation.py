"""The menu."""

from typing import NamedTuple

from trapline.server.access.roles import Role


class Entry(NamedTuple):
    label: str
    path: str
    icon: str  # a symbol of static/vendor/lucide/icons.svg
    role: Role = "viewer"


NAVIGATION = {
    "Watch": [
        Entry("Fleet", "/", "radio-tower"),
        Entry("Alerts", "/alerts", "bell"),
    ],
    "Study": [
        Entry("Insects", "/individuals", "image"),
        Entry("Review", "/review", "list-checks"),
        Entry("Taxa", "/taxa", "bug"),
        Entry("Analysis", "/analysis", "chart-line"),
        Entry("Import", "/upload", "upload", "reviewer"),
        Entry("Export", "/export", "download"),
    ],
    "Manage": [
        Entry("Identification", "/identification", "brain"),
        Entry("Updates", "/updates", "send", "admin"),
        Entry("People", "/users", "users", "admin"),
        Entry("API", "/api-manual", "braces"),
    ],
}
