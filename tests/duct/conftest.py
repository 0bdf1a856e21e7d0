from datetime import UTC

import pytest

from trapline.shared.series import Count
from trapline.shared.settings.counting import CountingSettings
from trapline.shared.summary import summarise


class Counted(dict):
    """A summary, with the records behind it."""

    def __init__(self, frames, **settings):
        count = Count("duct", CountingSettings.model_validate(settings))
        count.add_series(frames)
        self.captures, self.individuals = list(count.captures.values()), count.individuals
        super().__init__(summarise("duct", self.captures, self.individuals, UTC))

    @property
    def ways(self):
        return self["forward"], self["backward"]


@pytest.fixture(scope="session")
def counted():
    return Counted
