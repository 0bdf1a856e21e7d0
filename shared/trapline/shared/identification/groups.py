"""The labels of `insect-groups`, by their everyday names."""

from trapline.shared.identification.labels import DEBRIS, Label

GROUP_LABELS = (
    Label("ant", {"order": "Hymenoptera", "family": "Formicidae"}),
    Label("bee", {"order": "Hymenoptera", "group": "Anthophila"}),
    Label("beetle", {"order": "Coleoptera"}),
    Label(DEBRIS),
    Label("earwig", {"order": "Dermaptera"}),
    Label("fly", {"order": "Diptera"}),
    Label("grasshopper", {"order": "Orthoptera"}),
    Label("insect"),  # any other, or too small or too broken to place
    Label("moth", {"order": "Lepidoptera"}),
    Label("wasp", {"order": "Hymenoptera"}),
    Label("weevil", {"order": "Coleoptera", "superfamily": "Curculionoidea"}),
)
